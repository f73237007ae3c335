"""The main viewer workflows in Firefox. Skipped unless Firefox and geckodriver are installed."""

import os
import shutil

import pytest

import irdot
from tests.builders import SAMPLES, build_decoder
from tests.draw.html.pages import build_modular_graph, build_renaming_trace, normalize_whitespace
from tests.draw.verifications import build_verification

ENTER = "\ue007"  # the WebDriver code of the Enter key
GET_TEXT_SCRIPT = "return document.querySelector(arguments[0])?.textContent ?? ''"


class Tab:
    def __init__(self, driver, directory):
        self.driver, self._directory = driver, directory

    def open_page(self, source, fragment="", **options):
        path = self._directory / "page.html"
        irdot.render(source, path, **options)
        self.driver.get("about:blank")
        self.driver.get(path.as_uri() + fragment)
        self.find_element("g.node")

    def find_element(self, selector):
        return self.driver.find_element("css selector", selector)

    def click_node_box(self, key):
        from selenium.webdriver import ActionChains

        ActionChains(self.driver).click(self.find_element(f"#n{key}")).perform()

    def search_for(self, query):
        self.find_element("#search").clear()
        self.find_element("#search").send_keys(query + ENTER)

    def wait_for_text(self, selector, text):
        from selenium.webdriver.support.wait import WebDriverWait

        def has_text(driver):
            return text in normalize_whitespace(driver.execute_script(GET_TEXT_SCRIPT, selector))

        WebDriverWait(self.driver, 10, 0.05).until(has_text, f"{selector} lacks {text!r}")


@pytest.fixture(scope="module")
def firefox():
    directory = os.environ.get("IRDOT_FIREFOX")
    executable, geckodriver = (
        shutil.which(name, path=directory) for name in ("firefox", "geckodriver")
    )
    if not (executable and geckodriver):
        pytest.skip("no firefox and geckodriver on the PATH, or in the directory IRDOT_FIREFOX")
    from selenium import webdriver

    options = webdriver.FirefoxOptions()
    options.binary_location = executable
    options.add_argument("-headless")
    with webdriver.Firefox(options, webdriver.FirefoxService(geckodriver)) as driver:
        driver.implicitly_wait(10)
        driver.set_window_size(1400, 900)
        yield driver


@pytest.fixture
def tab(firefox, tmp_path):
    return Tab(firefox, tmp_path)


def test_click_shows_details_and_url_restores_selection(tab):
    tab.open_page(SAMPLES / "cnn.xml", weights=True)
    tab.click_node_box(irdot.load(SAMPLES / "cnn.xml").node("stem").key)
    tab.wait_for_text("#details", "standard deviation")
    tab.open_page(SAMPLES / "cnn.xml", "#" + tab.driver.current_url.partition("#")[2])
    tab.wait_for_text("g.node.selected", "stem")


def test_search_selects_node_in_collapsed_block_and_next_changes_repeat(tab):
    tab.open_page(build_decoder(30), fold=True)
    tab.search_for("17 softmax")
    tab.wait_for_text("g.node.selected", "layers.17.softmax")
    tab.find_element("#details .stepper button:last-of-type").click()
    tab.driver.switch_to.active_element.send_keys(ENTER)
    tab.wait_for_text("g.node.selected", "layers.19.softmax")


def test_large_model_opens_on_overview_and_search_enters_module(tab):
    tab.open_page(build_modular_graph(30))
    tab.wait_for_text("#picture", "layers.{0..")
    tab.search_for("17 mlp.down")
    tab.wait_for_text(".breadcrumb", "layers.17.mlp")
    tab.wait_for_text("g.node.selected", "17.mlp.down")
    tab.find_element(".breadcrumb button").click()
    tab.wait_for_text("#picture", "layers.{0..")


def test_diff_page_shows_report_and_steps_through_changes(tab):
    changes = irdot.diff(SAMPLES / "transformer.xml", SAMPLES / "transformer_fused.xml")
    tab.open_page(changes)
    for line in str(changes).splitlines():
        tab.wait_for_text("#summary", normalize_whitespace(line))
    tab.find_element("body").send_keys("nn")
    tab.wait_for_text("#count", "2 of 8 changes")
    tab.find_element("g.node.selected")


def test_trace_page_follows_node_history_and_back_restores_pass(tab):
    tab.open_page(build_renaming_trace())
    tab.search_for("layers.1.softmax")
    tab.find_element(".history button:last-child").click()
    tab.wait_for_text("#caption", "4 DropSoftMax")
    tab.driver.back()
    tab.wait_for_text("#caption", "2 Rename")


def test_verification_page_selects_worst_layer_and_panels_close(tab):
    tab.open_page(build_verification(build_decoder(8), {"layers.6.v": 0.5}))
    tab.wait_for_text("g.node.selected", "own error 50%")
    tab.find_element("#close-panel").click()
    tab.find_element("#close-list").click()
    assert tab.find_element("#viewport").size["width"] == tab.find_element("body").size["width"]
