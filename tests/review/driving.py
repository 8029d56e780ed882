"""What the browser tests do and read."""


def column(page, number):
    return page.locator(f"#bags td:nth-child({number})").all_text_contents()


def settle(page):
    """Wait until the bag can be seen, and every mark is saved."""
    page.wait_for_selector("#bag[aria-busy=false]:visible, #end:visible")
    page.evaluate("async () => { await saving; await (bag && loadBag(bag).voxels); }")


def press(page, *keys):
    for key in keys:
        settle(page)
        page.keyboard.press(key)
    settle(page)


def by_name(page):
    page.select_option("#view", "all")
    page.select_option("#sort", "name")
    return column(page, 1)


def go_to(page, name):
    page.select_option("#view", "all")
    page.locator("#bags tr", has_text=name).click()
    settle(page)


def items(page):
    return [text[1:].partition(",")[0] for text in page.locator("#devices li").all_text_contents()]


def downloaded(page, path):
    with page.expect_download() as download:
        page.click("#download")
    download.value.save_as(path)
    return path
