"""The page in real Chromium. It is small, since WebGL may have no graphics card."""

import re
import time

from builders import scenario
from playwright.sync_api import expect

# Whether each chart has some of truck 2's green in it.
CHARTS_DRAWN = """() => [...document.querySelectorAll("figure canvas")].every((canvas) => {
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    return data.filter((red, at) => at % 4 === 0 && red < 90 && data[at + 1] > 180).length > 20;
})"""
# The 3D view, read in the frame that drew it: its pixels, and how many have the blue of a low drag.
ROAD = """() => new Promise((resolve) => requestAnimationFrame(() => {
    const road = document.getElementById("road");
    const pen = new OffscreenCanvas(road.width, road.height).getContext("2d");
    pen.drawImage(road, 0, 0);
    const { data } = pen.getImageData(0, 0, road.width, road.height);
    const blue = data.filter((red, at) => at % 4 === 0 && data[at + 2] > red + 90 && data[at + 1] < 130);
    resolve({ sum: data.reduce((sum, value) => sum + value), blue: blue.length });
}))"""
PATIENCE_MS = 90_000


def open_page(page, url):
    page.set_default_timeout(PATIENCE_MS)
    expect.set_options(timeout=PATIENCE_MS)
    page.set_viewport_size({"width": 640, "height": 480})
    page.goto(url)


def drag_pct(page):
    return int(page.locator(".label", has_text="Truck 1").inner_text().split()[0])


def until(page, condition):
    give_up = time.monotonic() + PATIENCE_MS / 1e3
    while not condition():
        assert time.monotonic() < give_up
        page.wait_for_timeout(100)


def test_the_lorries_move_the_charts_fill_and_the_gap_changes_the_drag(page, start_twin):
    twin, requested = start_twin(token="correct-horse-battery"), []
    twin.drives.home.run_to(60)
    page.on("request", lambda request: requested.append(request.url))
    open_page(page, f"{twin.url}/?token=correct-horse-battery")
    expect(page.locator(".label.truck")).to_have_count(3)
    assert "token" not in page.url

    close_pct, first = drag_pct(page), page.evaluate(ROAD)
    assert first["blue"] > 100
    until(page, lambda: page.evaluate(ROAD)["sum"] not in (0, first["sum"]))
    until(page, lambda: page.evaluate(CHARTS_DRAWN))

    page.locator("#gap").fill("3")
    page.select_option("#speed", "16")
    until(page, lambda: drag_pct(page) > close_pct + 5)
    expect(page.locator("#gap-value")).to_have_text("3.0 s")

    page.select_option("#speed", "1")
    for button, note in (("#cut-in", "cut in"), ("#brake", "braked")):
        page.dispatch_event(button, "click")
        expect(page.locator("#notes")).to_contain_text(note)
    page.dispatch_event("#pause", "click")
    expect(page.locator("#state")).to_have_text("paused")
    page.locator("#scrub").fill("30")
    expect(page.locator("#clock")).to_have_text(re.compile("^0:30"))
    assert drag_pct(page) == close_pct
    assert all(url.startswith((twin.url, "data:")) for url in requested)


def test_telemetry_appears_as_it_is_posted(page, twin, samples):
    twin.post(samples([0, 1], gap_m=30))
    open_page(page, f"{twin.url}/?drive=trip")
    expect(page.locator(".label.gap").first).to_have_text("30.0 m")
    wide_pct = drag_pct(page)
    twin.post(samples([2], gap_m=6))
    expect(page.locator(".label.gap").first).to_have_text("6.0 m")
    assert drag_pct(page) < wide_pct
    expect(page.locator("#commands")).to_be_hidden()


def test_a_button_that_can_do_nothing_yet_says_so(page, start_twin):
    twin = start_twin(scenario(events=[{"type": "stop", "at_s": 1, "duration_s": 3000}]))
    twin.drives.home.run_to(70)
    # Without the 3D view, which takes most of the time.
    page.add_init_script("delete window.ResizeObserver")
    open_page(page, twin.url)
    problem = page.locator("#problem")
    page.click("#cut-in")
    expect(problem).to_contain_text("waits for a gap")
    page.click("#pause")
    expect(page.locator("#state")).to_have_text("paused")
    page.click("#brake")
    expect(problem).to_have_text(re.compile("standing still.*press Play"))
    twin.stop()
    expect(page.locator("#commands")).to_be_hidden()
    page.click("#pause")
    expect(problem).to_have_text("The twin does not answer.")
