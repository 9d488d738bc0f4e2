# Both targets have a network called lan, but on h2 it is a NAT network.
version: 1
settings: {failover: 0}
hosts:
  - {name: h1, cpus: 8, memory: 32GiB, state: maintenance, facts: {networks: [lan]}}
  - {name: h2, cpus: 8, memory: 32GiB, facts: {networks: [lan], local_networks: [lan]}}
  - {name: h3, cpus: 8, memory: 10GiB, facts: {networks: [lan]}}
vms:
  - {name: web1, host: h1, vcpus: 1, memory: 8GiB, needs: {networks: [lan]}}
  - {name: web2, host: h1, vcpus: 1, memory: 6GiB, needs: {networks: [lan]}}
