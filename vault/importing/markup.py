"""HTML as Markdown: answers in Gemini's export, Word documents, and messages read from a page."""

import re

from bs4 import BeautifulSoup, Tag
from markdownify import MarkdownConverter

from vault.errors import CvError
from vault.importing.messages import fenced

_UNSEEN_TAGS = {"script", "style", "button", "svg", "template", "noscript", "head"}
_UNSEEN_CLASSES = {"sr-only", "cdk-visually-hidden"}


def html_to_markdown(html: str, *, leave_out: str = "") -> str:
    """Without scripts, buttons, screen-reader labels and what the CSS selector `leave_out` matches."""
    page = BeautifulSoup(f"<div>{html}</div>", "html.parser")
    for element in [*page.find_all(_is_unseen), *(page.select(leave_out) if leave_out else ())]:
        element.extract()
    if "katex" in html:
        _reduce_formulas(page)
    converter = _Converter(heading_style="atx", bullets="-", escape_asterisks=False, escape_underscores=False)
    try:
        return converter.convert_soup(page).strip()
    except RecursionError:
        raise CvError("Its HTML is nested hundreds of levels deep, which is more than cv reads.") from None


def _is_unseen(element: Tag) -> bool:
    return element.name in _UNSEEN_TAGS or not _UNSEEN_CLASSES.isdisjoint(element.get("class") or ())


def _reduce_formulas(page: BeautifulSoup) -> None:
    """KaTeX holds each formula up to three times. Its annotation is the source."""
    for formula in page.select("[data-math]"):  # Gemini keeps it here instead
        mark = "$" if formula.name == "span" else "$$"
        formula.replace_with(f"{mark}{formula['data-math']}{mark}")
    for selector, mark in ((".katex-display", "$$"), (".katex", "$")):
        for formula in page.select(selector):
            if source := formula.find("annotation"):
                formula.replace_with(f"{mark}{source.get_text().strip()}{mark}")


class _Converter(MarkdownConverter):
    def convert_pre(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        # A site may put a toolbar beside the code, and an editor's lines or breaks inside it.
        code = el.select_one(".cm-content") or el.find("code") or el
        for line_break in code.find_all("br"):
            line_break.replace_with("\n")
        source = "\n".join(line.get_text().rstrip("\n") for line in code.select(".cm-line")) or code.get_text()
        language = re.search(r"\blanguage-([\w+#-]+)", " ".join(code.get("class") or ()))
        return f"\n\n{fenced(source, language[1] if language else '')}\n\n" if source.strip() else ""

    def convert_img(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        return f"[image: {el['alt']}]" if el.get("alt") else ""
