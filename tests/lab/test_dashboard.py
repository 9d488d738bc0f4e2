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

# Keeps the page's requests for the list of guests back until releaseVms() is called.
HOLD_VMS = """{
    const plainFetch = fetch;
    const released = new Promise(resolve => { window.releaseVms = resolve; });
    window.fetch = async (url, {signal}) => url.startsWith("v1/vms") ? released.then(() => plainFetch(url))
                                                                     : plainFetch(url, {signal});
}"""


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
        page.assert_fits_a_phone()

    def check_dry_run(self, page):
        page.wait_for_text("#banners", "Dry-run")
        self.assertEqual(page.driver.title, "[dry-run] placerd")
        self.assertIn("rule pin", page.wait_for_text("#lists li", f"Move {SCRIPT} from h1 to h2"))
        self.assertIn("shared_storage", page.wait_for_text("#problems li", "h1 is overloaded"))
        page.wait_for_text(".guests", SCRIPT)
        self.assertIn("thresholds 0% and 1%", page.wait_for_text(".card.overloaded", SCRIPT))
        self.assertIn("thresholds 30% and 90%", page.wait_for_text(".card", "h2"))
        self.assertIn("not reporting", page.wait_for_text(".card.silent", MARKUP_SHOWN))
        page.wait_for_text("#figures", "2 of 31 overloaded, 1 not reporting")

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
        summary = page.wait_for_text("#details .summary", "rule pin")
        self.assertIn(f"{SCRIPT} would move to h2", summary)
        page.wait_for_text("#details .summary", "This is a dry run")
        page.wait_for_text("#details .verdicts li:has(.plain)", MARKUP_SHOWN)
        self.check_appearance(page)
        page.evaluate("document.querySelector('#cards').prepend(document.querySelector('#cards').lastChild)")
        page.wait_for_text("#cards > :first-child", SCRIPT)  # a refresh has recreated every link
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
        page.click("nav [href='#trends']")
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
        page.wait_for_text("#outage", "Stale")
        self.assertEqual(page.driver.title, "[stale] placerd")
        self.assertEqual(page.evaluate("getComputedStyle(document.querySelector('main')).filter"), "grayscale(1)")

        self.check_move(c, page)
        self.check_charts(c, page)

        page.click(".card.silent h3 a")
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

    def check_rounding(self, page):
        """Python rounds as C's printf does, and so as placerctl does."""
        shares = [n / 1000 for n in range(0, 1200, 5)]
        self.assertEqual(page.evaluate('import("./format.js").then(({share}) => arguments[0].map(share))', shares),
                         [f"{100 * share:.0f}%" for share in shares])

    def check_search_while_loading(self, c, page):
        page.driver.execute_cdp_cmd("Page.addScriptToEvaluateOnNewDocument", {"source": HOLD_VMS})
        page.open()
        page.wait_for_text("#map", "The list of guests is still loading")
        # The capacity of so many hosts is not asked for while its section is off the screen.
        first = page.texts("#identity")
        c.wait(lambda: page.texts("#identity") != first, "another status")
        self.assertEqual([url for url in page.requested() if "v1/capacity" in url], [])
        page.press("/", "vm74-25")
        self.assertEqual(page.texts("#cards"), ["No host has such a name."])
        page.evaluate("releaseVms()")
        page.wait_for_texts(".card :is(h3, li)", "h74", "vm74-25")
        page.press("x")
        self.assertEqual(page.texts("#cards"), ["No host or guest has such a name."])
        page.press(Keys.BACKSPACE * 8)

    def check_what_comes_first(self, page):
        page.wait_for_text("#figures", "100 of 1,0002 overloaded, 900 not reporting")
        self.assertEqual(page.texts(".card h3")[:4], ["h0", "h50", "h100", "h101"])
        self.assertEqual(page.texts("#states button"), ["All 1,000", "Overloaded 2", "Not reporting 900", "Up 98"])
        self.assertEqual(page.evaluate("[...document.querySelectorAll('.cells a')].map(each => each.hash)"),
                         [f"#host=h{n}" for n in range(1000)])
        page.wait_for_text("#problems", "h100, h101, h102, h103, h104, h105, h106, h107 and 892 more")
        page.wait_for_text("#problems h3", "Waiting for approval")
        self.assertEqual([title.split()[0] for title in page.texts("#problems h3")][:3],
                         ["Unresolved", "Not", "Waiting"])
        page.assert_fits_a_phone()

        page.click("#states [data-state=overloaded]")
        self.assertEqual(page.texts(".card h3"), ["h0", "h50"])
        self.assertEqual(page.texts(".card:first-child li")[:3], ["vm0-0", "vm0-1", "vm0-2"])
        page.click("#problems [data-state=silent]")
        self.assertEqual(page.texts("#showing"), ["1–12 of 900"])
        page.click("#states [data-state='']")

    def check_on_a_phone(self, page):
        with page.on_a_phone():
            for section, control in (("hosts", "#search"), ("trends", "#period")):
                page.click(f"nav [href='#{section}']")
                self.assertTrue(page.is_in_sight(control), control)
            page.evaluate("document.querySelector('#search').scrollIntoView(false)")
            page.click("#search")
            page.press("h9")
            self.assertTrue(page.is_in_sight(".card h3"))
            page.press(Keys.BACKSPACE * 2)

    def test_a_thousand_hosts_and_a_daemon_that_hangs(self):
        c = self.cluster(hosts=0, mode="approve", window="10s", interval="10s", shared_storage=["/srv/images"],
                         rules=[{"name": "pin", "type": "only-on", "vms": ["vm1-1"], "hosts": ["h999"]}])
        c.config["hosts"] = [{"name": f"h{n}", "uri": f"qemu+unix:///session?socket={c.lab.root}/none{n}"}
                             for n in reversed(range(1000))]
        c.config["thresholds"] = {"cpu": {"low": 0.3, "high": 1}}
        c.start_daemon()
        # A tenth have agents, since the page needs no more and certificates are slow to make under the sanitizers.
        c.lab.process("agents", [program("../tests/agent-load"), c.pki, c.listen, "100", "26"]).start()
        c.wait(lambda: c.get("status")["counts"]["proposals"], "proposals")
        page = Browser(c)
        self.check_search_while_loading(c, page)
        self.check_what_comes_first(page)
        self.check_on_a_phone(page)
        page.choose("order", "name")
        self.assertEqual(page.texts(".card h3"), [f"h{n}" for n in range(12)])
        page.wait_for_text(".guests", "14 more")
        self.assertLess(page.evaluate("document.querySelectorAll('*').length"), 3000)

        page.click("#search")
        page.press("H9")
        self.assertEqual(page.texts("#showing"), ["1–12 of 111"])
        self.tab_to(page, "next")
        page.press(Keys.ENTER * 10)
        self.assertEqual(page.texts("#showing"), ["109–111 of 111"])
        self.assertEqual(page.texts(".card h3"), ["h997", "h998", "h999"])

        page.click("#search")
        page.press(Keys.BACKSPACE * 2)
        page.click(".cells a:nth-child(75)")
        page.wait_for_text("#details-title", "h74")
        self.assertEqual(len(page.texts("#details .guests li")), 26)
        self.check_gaps(page)
        self.check_rounding(page)
        page.evaluate("document.querySelector('#capacity').scrollIntoView()")
        c.wait(lambda: page.origin + "v1/capacity?" in page.requested(), "the capacity to be asked for")

        c.daemon.freeze()
        page.wait_for_text("#details-outage", "Stale")
        page.press(Keys.ESCAPE)
        self.check_on_a_phone(page)
        self.assertTrue(page.is_in_sight("#outage"))
        self.assertEqual(page.console_errors(), [])
