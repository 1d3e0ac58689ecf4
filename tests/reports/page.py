"""What tests/e2e/page.bats asks of report.html. It is compared with report.json, beside it."""

import base64
import json
import unittest
from pathlib import Path
from typing import Any

from browser import DESKTOP, PHONE, PageTest
from selenium.webdriver.common.keys import Keys

MARKUP = "</script><img src=x onerror=alert(1)>"
BATCH = 100

RACES: list[dict[str, Any]] = json.loads(Path("report.json").read_text())["races"]


def ids(races: list[dict[str, Any]]) -> list[str]:
    return [race["id"] for race in races]


def race_on(variable: str) -> dict[str, Any]:
    return next(race for race in RACES if race["variable"] == variable)


class Markup(PageTest):
    """A real recording of tests/targets/c/markup.c."""

    def test_names_stay_text(self) -> None:
        race = race_on("visits")
        self.load("#" + race["id"])
        self.assertEqual(self.each("[open] .side li:first-child .function"), [MARKUP] * 2)
        self.assertIn("<!--<script>&amp;", self.find("[open] .source").text)
        self.assertIn(r"<b>\x1b[31m\xff</b>", self.find("[open] .side h3").text)
        self.assertEqual(self.each("img, b"), [])
        self.assertEqual(self.each("script", "type"), ["module", "application/json"])
        self.assertEqual(self.each("a", "hash"), ["#" + race["id"]])

    def test_search(self) -> None:
        self.search(MARKUP.upper())
        self.assertEqual(self.listed(), [race_on("visits")["id"]])
        self.search("serve 50%#ü")
        self.assertEqual(self.listed(), [race_on("orders")["id"]])
        self.search("visits orders")
        self.assertEqual(self.listed(), [])
        self.assertEqual(self.find("#status").text, "No race matches.")

    def test_sorting(self) -> None:
        self.sort_by("Race")
        self.assertEqual(self.each(".name"), ["orders", "visits"])
        self.sort_by("Race")
        self.assertEqual(self.each(".name"), ["visits", "orders"])

    def test_the_stacks_are_side_by_side_where_they_fit(self) -> None:
        self.find("summary").click()
        self.find(".side")
        self.assert_fits(DESKTOP)
        self.assertEqual(len(set(self.each(".side", "offsetTop"))), 1)
        self.assert_fits(PHONE)
        self.assertEqual(len(set(self.each(".side", "offsetTop"))), 2)

    def test_the_policy_lets_nothing_load(self) -> None:
        blocked = self.driver.execute_async_script(
            """const [done] = arguments;
            addEventListener('securitypolicyviolation', (event) => done(event.effectiveDirective));
            new Image().src = 'missing.png';"""
        )
        self.assertEqual(blocked, "img-src")
        self.driver.get_log("browser")

    def test_the_colours_follow_the_system(self) -> None:
        backgrounds = set()
        for scheme in "dark", "light":
            features = [{"name": "prefers-color-scheme", "value": scheme}]
            self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
            backgrounds.add(self.find("body").value_of_css_property("background-color"))
        self.assertEqual(len(backgrounds), 2)

    def test_without_scripts_the_races_are_shown_as_text(self) -> None:
        switch = "Emulation.setScriptExecutionDisabled"
        self.driver.execute_cdp_cmd(switch, {"value": True})
        self.addCleanup(self.driver.execute_cdp_cmd, switch, {"value": False})
        self.load()
        self.assertIn(f"#0 {MARKUP}", self.find("body").text)
        self.assertIn("<!--<script>&amp;", self.find("body").text)
        self.assertEqual(self.each("img, b"), [])


class Fleet(PageTest):
    """Thousands of races, from tests/reports/fleet.c."""

    def test_the_most_urgent_are_listed_first_and_more_on_request(self) -> None:
        self.assertEqual(self.listed(), ids(RACES[:BATCH]))
        self.find("#list + .more").send_keys(Keys.ENTER)
        self.assertEqual(self.listed(), ids(RACES[: 2 * BATCH]))
        self.assertEqual(self.driver.switch_to.active_element.tag_name, "summary")

    def test_sorting_covers_the_races_that_are_not_listed(self) -> None:
        self.sort_by("Seen")
        self.assertEqual(self.listed(), ids(sorted(RACES, key=lambda r: -r["count"])[:BATCH]))
        self.sort_by("Seen")
        self.assertEqual(self.listed(), ids(sorted(RACES, key=lambda r: r["count"])[:BATCH]))
        self.sort_by("Processes")
        self.assertEqual(self.each(".name")[0], "cart.field0")

    def test_the_verdict_and_a_pod_narrow_the_list(self) -> None:
        self.find("#verdict").send_keys("Possible")
        self.search("staging/shop-7")
        processes = json.loads(Path("report.json").read_text())["processes"]
        expected = [
            race
            for race in RACES
            if race["verdict"] == "possible"
            and any(processes[seen["process"]]["pod"] == "shop-7" for seen in race["occurrences"])
        ]
        self.assertEqual(self.listed(), ids(expected[:BATCH]))

    def test_a_link_opens_a_race_wherever_it_is(self) -> None:
        for race in RACES[BATCH - 1], RACES[-1]:
            self.load("#" + race["id"])
            self.assertEqual(self.each("[open]", "id"), [race["id"]])
        self.assertIn(RACES[-1]["reason"], self.find("[open] .warning").text)
        self.load("#nonsense")
        self.assertEqual(self.find("#status").text, "No race matches.")

    def test_a_race_says_where_and_when_it_was_seen(self) -> None:
        race = race_on("cart.field0")
        self.load("#" + race["id"])
        pods = [f"staging/shop-{number}" for number in range(8)]
        self.assertCountEqual(self.each("[open] [data-label=Pod]"), pods)
        self.assertEqual(len(set(self.each("[open] [data-label=Host]"))), 4)
        firsts = [seen["first_seen"][:19].replace("T", " ") for seen in race["occurrences"]]
        self.assertEqual(self.each("[open] [data-label=First]"), firsts)
        for width in DESKTOP, 900, PHONE:
            self.assert_fits(width)

    def test_the_keyboard_is_enough(self) -> None:
        tabs_to_first_race = 2 + len(self.each("#columns button"))
        self.press("/", "shop.set1234", Keys.TAB * tabs_to_first_race, Keys.ENTER)
        self.assertEqual(self.find("[open] .function").text, "shop.set1234")

    def test_a_deep_stack_unfolds(self) -> None:
        self.load("#" + RACES[0]["id"])
        outermost = self.find(".stack li:last-child")
        self.assertFalse(outermost.is_displayed())
        self.find(".unfold").send_keys(Keys.ENTER)
        self.assertIn(RACES[0]["accesses"][1]["stack"][-1]["function"], outermost.text)

    def test_printing_opens_the_listed_races_for_its_duration(self) -> None:
        self.search("cart.field123")
        self.assertTrue(base64.b64decode(self.driver.print_page()).startswith(b"%PDF"))
        self.assertEqual(len(self.each(".evidence")), len(self.listed()))
        self.assertEqual(self.each("[open]"), [])


class Blind(PageTest):
    """A real recording of a process that does nothing."""

    def test_it_says_that_nothing_could_have_been_seen(self) -> None:
        self.assertEqual(self.find("h1").text, "No data races seen")
        self.assertIn("inconclusive: nothing was held", self.find("#warnings").text)
        self.assertFalse(self.find("#races").is_displayed())
        self.assertIn("sleep", self.find("#processes").text)
        self.assertNotRegex(self.find("body").text, "NaN|undefined|null")


if __name__ == "__main__":
    unittest.main()
