"""The dashboard, in a real browser on a real daemon."""
from selenium.webdriver.common.keys import Keys

from browser import Browser
from harness import DIRTY, LabTest
from harness.product import program

SCRIPT = "<script>"
MARKUP = "<img src=x onerror=alert(1)> & #?\u202e"
MARKUP_SHOWN = MARKUP.replace("\u202e", "\\u202e")

# The lowest contrast of any text with what is behind it, by WCAG's formula, and how light the page is.
CONTRAST = """(() => {
    const light = colour => colour.match(/[\\d.]+/g).slice(0, 3).map(c => c / 255)
        .map(c => c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4)
        .reduce((sum, c, i) => sum + c * [0.2126, 0.7152, 0.0722][i], 0.05);
    const behind = element => {
        const style = getComputedStyle(element);
        const colour = style.backgroundImage.match(/rgb\\(.*?\\)/)?.[0] ?? style.backgroundColor;
        return colour.startsWith("rgba") ? behind(element.parentElement) : light(colour);
    };
    const ratios = [...document.body.querySelectorAll("*")]
        .filter(each => each.checkVisibility() && [...each.childNodes].some(node => node.data?.trim()))
        .map(each => light(getComputedStyle(each).color) / behind(each));
    return [Math.min(...ratios.map(ratio => Math.max(ratio, 1 / ratio))), behind(document.body)];
})()"""


class DashboardTest(LabTest):
    def tab_to(self, page, target):
        for _ in range(40):
            page.press(Keys.TAB)
            if page.focused().startswith(target):
                return
        self.fail(f"the Tab key does not reach {target}")

    def check_appearance(self, page):
        for scheme, is_light in (("dark", False), ("light", True)):
            page.prefer(scheme)
            contrast, lightness = page.evaluate(CONTRAST)
            self.assertGreaterEqual(contrast, 4.5, scheme)
            self.assertEqual(lightness > 0.5, is_light)
        page.resize(380, 800)
        self.assertEqual(page.evaluate("document.documentElement.scrollWidth"), 380)
        page.resize(1400, 1000)

    def check_dry_run(self, page):
        page.wait_for_text("#banners", "Dry-run")
        self.assertEqual(page.driver.title, "[dry-run] placerd")
        self.assertIn("rule pin", page.wait_for_text("#lists li", f"Move {SCRIPT} from h1 to h2"))
        self.assertIn("shared_storage", page.wait_for_text("#lists li", "h1 is overloaded"))
        page.wait_for_text(".guests", SCRIPT)
        self.assertIn("thresholds 0% and 1%", page.wait_for_text(".card.overloaded", SCRIPT))
        self.assertIn("thresholds 30% and 90%", page.wait_for_text(".card", "h2"))
        self.assertIn("not reporting", page.wait_for_text(".card.unknown", MARKUP_SHOWN))
        page.wait_for_text("#figures", "2 of 31 silent, 1 overloaded")

    def check_keyboard(self, c, page):
        page.press("/")
        self.assertEqual(page.focused(), "search")
        self.tab_to(page, SCRIPT)
        c.ctl("pause", MARKUP)
        page.wait_for_text("#banners", MARKUP_SHOWN)
        self.assertEqual(page.focused(), SCRIPT)
        c.ctl("resume")

        page.press(Keys.ENTER)
        page.wait_for_text("#details-title", SCRIPT)
        self.assertIn("h2", page.wait_for_text("#details .summary", "rule pin"))
        page.wait_for_text("#details .verdicts li:has(.plain)", MARKUP_SHOWN)
        self.check_appearance(page)
        page.evaluate("document.querySelector('#cards').prepend(document.querySelector('#cards').lastChild)")
        page.wait_for_text("#cards > :first-child", MARKUP_SHOWN)  # a refresh has recreated every link
        page.press(Keys.ESCAPE)
        c.wait(lambda: page.driver.current_url == page.origin, "the dialog to close")
        self.assertEqual((page.texts("#details"), page.focused()), ([], SCRIPT))

    def check_move(self, c, page):
        h1 = c.lab["h1"]
        # Memory that it has rewritten once takes most of a minute to copy, until the bandwidth is raised below.
        h1.set_load(SCRIPT, DIRTY)
        h1.set_load(SCRIPT, 0)
        c.start_daemon()
        self.assertIn(f"Move {SCRIPT} from h1 to h2running", page.wait_for_text("#lists li", "iB left"))
        page.wait_for_text(".guests .moving", SCRIPT)
        c.wait(lambda: page.texts("#banners") == [""], "the banners to go")
        self.assertEqual(page.driver.title, "placerd")

        h1.virsh("migrate-setspeed", SCRIPT, "1000")
        self.assertIn(f"Move {SCRIPT} from h1 to h2", page.wait_for_text("#past tr", "done"))
        page.wait_for_text(".card:has(a[href='#host=h2']) .guests", SCRIPT)

    def check_charts(self, c, page):
        self.tab_to(page, "period")
        page.wait_for_text(".chart", "off 0")
        self.assertEqual(page.texts(".chart:has(.edge) h3"), ["Load", "Hosts", "Power, estimated"])
        page.wait_for_text("#energy", "Wh used")
        c.wait(lambda: len(set(page.texts(".chart .times span"))) == 3, "a time axis")
        page.press(Keys.TAB, Keys.HOME)
        self.assertEqual(page.texts(".chart:has(.cursor) time"), page.texts(".chart:focus .times :first-child"))
        self.assertEqual(page.texts(".chart:has(.cursor) h3"), ["Load"])

    def test_a_cluster_from_dry_run_to_a_move_and_an_outage(self):
        c = self.cluster(hosts=2, rules=[{"name": "pin", "type": "only-on", "vms": [SCRIPT], "hosts": ["h2"]}])
        c.config["migration"] = {"bandwidth": "1MiB/s", "auto_converge": False}
        c.host_config("h1")["thresholds"] = {"memory": {"low": 0.001, "high": 0.01}}
        c.config["hosts"].append({"name": MARKUP, "uri": f"qemu+unix:///session?socket={c.lab.root}/none"})
        c.lab["h1"].start_guest(SCRIPT)
        c.lab["h1"].start_guest("local", disk=c.lab.local_disk("local"))
        c.start("--dry-run")
        page = Browser(c)
        page.open()
        self.check_dry_run(page)
        self.check_appearance(page)
        self.check_keyboard(c, page)

        c.daemon.stop()
        page.wait_for_text("#banners", "Stale")
        self.assertEqual(page.driver.title, "[stale] placerd")
        self.assertEqual(page.evaluate("getComputedStyle(document.querySelector('main')).filter"), "grayscale(1)")

        self.check_move(c, page)
        self.check_charts(c, page)

        page.driver.find_element("partial link text", "onerror").click()
        page.wait_for_text("#details-title", MARKUP_SHOWN)
        page.open("#vm=locl")
        page.wait_for_text("#details", 'did you mean "local"')

        self.assertEqual(page.evaluate("document.querySelectorAll('script, img').length"), 2)
        self.assertEqual(page.console_errors(), [])
        requested = page.requested()
        self.assertIn(page.origin + "main.js", requested)
        self.assertEqual([url for url in requested if not url.startswith(page.origin)], [])

    def check_gaps(self, page):
        """Gives the chart a series with gaps directly, since no lab runs long enough to record one."""
        points = [{"time": f"2030-01-01T00:{minute:02}:00Z", "span_s": 300, "cpu": cpu}
                  for minute, cpu in [(0, 0.5), (5, 1), (20, 0), (25, None), (35, 0.25), (45, None)]]
        edges = page.evaluate("""import("./chart.js").then(({Chart}) => {
            const chart = new Chart({title: "", lines: {cpu: ""}, format: String, least: 1});
            chart.setPoints(arguments[0]);
            return [...chart.element.querySelectorAll(".edge")].map(path => path.getAttribute("d"));
        })""", points)
        self.assertEqual(edges, ["M0 500V500H100V0H200", "M400 1000V1000H500", "M700 750V750H800"])

    def test_a_thousand_hosts_and_a_daemon_that_hangs(self):
        c = self.cluster(hosts=0, mode="approve", window="5m", interval="30s")
        c.config["hosts"] = [{"name": f"h{n}", "uri": f"qemu+unix:///session?socket={c.lab.root}/none{n}"}
                             for n in range(1000)]
        c.start_daemon()
        # A tenth have agents, since the page needs no more and certificates are slow to make under the sanitizers.
        c.lab.process("agents", [program("../tests/agent-load"), c.pki, c.listen, "100", "30"]).start()
        page = Browser(c)
        page.open()
        page.wait_for_text("#figures", "100 of 1,000900 silent")
        page.wait_for_text("#banners", "placerctl approve")
        self.assertEqual(page.texts(".card h3")[:2], ["h100", "h101"])
        self.assertEqual(page.evaluate("document.querySelectorAll('.cells a').length"), 1000)
        page.driver.find_element("id", "order").send_keys("By name")
        self.assertEqual(page.texts(".card h3"), [f"h{n}" for n in range(12)])
        page.wait_for_text(".guests", "18 more")
        self.assertLess(page.evaluate("document.querySelectorAll('*').length"), 3000)

        page.press("/", "VM74-29")
        page.wait_for_text(".guests", "vm74-29")
        self.assertEqual(page.texts(".card :is(h3, li)"), ["h74", "vm74-29"])
        page.press(Keys.BACKSPACE * 7, "h9")
        self.assertEqual(page.texts("#showing"), ["1–12 of 111"])
        self.tab_to(page, "next")
        page.press(Keys.ENTER * 10)
        self.assertEqual(page.texts("#showing"), ["109–111 of 111"])
        self.assertEqual(page.texts(".card h3"), ["h997", "h998", "h999"])

        page.driver.find_element("css selector", ".cells a:nth-child(75)").click()
        page.wait_for_text("#details-title", "h74")
        self.assertEqual(len(page.texts("#details .guests li")), 30)
        self.check_gaps(page)

        c.daemon.freeze()
        page.wait_for_text("#banners", "Stale")
        self.assertEqual(page.console_errors(), [])
