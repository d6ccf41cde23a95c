"""Documents: a PDF is cited by page, a Word document by paragraph, and text by line."""

import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import closing
from xml.parsers.expat import ExpatError

from vault.errors import CvError
from vault.importing import skip_rules
from vault.importing.items import Document, Item
from vault.importing.records import SHAPE_ERRORS
from vault.importing.skip_rules import LeftOut
from vault.importing.source_files import LARGEST_TEXT, MEBIBYTE, SourceFile

LARGEST_IN_A_FOLDER = 10 * MEBIBYTE
# Account files are of these kinds, so none of them is ever a document.
_DATA_SUFFIXES = (".json", ".jsonl", ".ndjson", ".csv", ".tsv")
_PROSE_SUFFIXES = (".md", ".markdown", ".mdx", ".txt", ".text", ".rst", ".adoc", ".org", ".tex")
_DATA = re.compile(r'\s*(?:\[\s*)?\{\s*"[^"\n]*"\s*:')
_CONTROLS = re.compile(r"[\x00-\x06\x0e-\x19\x1c-\x1f]")
_MINIFIED_LINE = 500


def is_pdf(file: SourceFile) -> bool:
    opens_as_one = file.head.lstrip().startswith("%PDF-")
    return opens_as_one and not file.folder.in_export and not skip_rules.by_name(file.base_name)


def read_pdf(file: SourceFile) -> Iterator[Item]:
    import pypdfium2 as pdfium

    pages, size = [], 0
    try:
        with closing(pdfium.PdfDocument(file.read())) as document:
            for page in document:
                with closing(page), closing(page.get_textpage()) as layer:
                    # PDFium puts a mark in the place of the hyphen that splits a word between lines.
                    pages.append(layer.get_text_bounded().replace("\r\n", "\n").replace("\x02", ""))
                if (size := size + len(pages[-1])) > LARGEST_TEXT:
                    raise CvError(f"It holds more than {LARGEST_TEXT // MEBIBYTE} MiB of text. Split it.")
    except pdfium.PdfiumError as error:
        if "password" in str(error).lower():
            raise CvError("It has a password. Save a copy without one, and import that.") from None
        raise CvError("It is a damaged PDF. Save or download it again.") from None
    if not any(map(str.strip, pages)):
        raise CvError("It has no text, as with a scan. Run OCR on it first.")
    yield Document(file.name, "page", pages)


def is_docx(file: SourceFile) -> bool:
    """The only archives that reach a format are office documents."""
    return file.head.startswith("PK\x03\x04") and not file.folder.in_export


def read_docx(file: SourceFile) -> Iterator[Item]:
    """Its pages exist only once it is laid out."""
    import mammoth

    from vault.importing.markup import html_to_markdown

    content = io.BytesIO(file.read())
    with zipfile.ZipFile(content) as archive:
        parts = [part for part in archive.infolist() if part.filename.endswith((".xml", ".rels"))]
    if not any(part.filename.startswith("word/") for part in parts):
        yield LeftOut(file.name, skip_rules.BINARY)
        return
    if sum(part.file_size for part in parts) > LARGEST_TEXT // 2:
        raise CvError(f"It unpacks to more than {LARGEST_TEXT // 2 // MEBIBYTE} MiB of markup. Split it.")
    try:
        html = mammoth.convert_to_html(content, convert_image=lambda image: [], include_embedded_style_map=False).value
    except (ExpatError, *SHAPE_ERRORS):
        raise CvError("It is a damaged Word document. Save it again.") from None
    yield Document(file.name, "paragraph", html_to_markdown(html).split("\n\n"))


def read_text(file: SourceFile) -> Iterator[Item]:
    """Markdown, source code and any other text."""
    if file.base_name.lower().endswith(".zip"):
        raise CvError("It is not a ZIP archive, and may be the error page of a download. Download it again.")
    if reason := _reason_to_leave_out(file):
        yield LeftOut(file.name, reason)
    else:
        yield Document(file.name, "line", file.text().split("\n"))


def _reason_to_leave_out(file: SourceFile) -> str:
    name, head = file.base_name.lower(), file.head
    if name == "conversations.json" and head.strip() in ("", "[]"):
        return skip_rules.EMPTY
    if file.folder.in_export or (head.lstrip().startswith("<") and "var jsonData" in head):
        return skip_rules.ACCOUNT
    if reason := skip_rules.by_name(name):
        return reason
    if "\0" in head or len(_CONTROLS.findall(head[:4096])) * 100 > max(len(head[:4096]), 100):
        return skip_rules.BINARY
    if name.endswith(_DATA_SUFFIXES) or _DATA.match(head):
        return skip_rules.DATA
    if file.given:
        return ""
    if not name.endswith(_PROSE_SUFFIXES) and len(head) > _MINIFIED_LINE * (head.count("\n") + 4):
        return skip_rules.BUNDLE
    return skip_rules.TOO_LARGE if file.size > LARGEST_IN_A_FOLDER else ""
