"""Lets MkDocs build pages that are written for GitHub, where links may lead out of docs/.

The README and the changelog become pages of the site. Any other file that a page links to, such as an example, gets a
page that lists it.
"""

import posixpath
import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files, InclusionLevel
from mkdocs.structure.pages import Page

ROOT = Path(__file__).parents[2]
ROOT_PAGES = {"README.md": "index.md", "CHANGELOG.md": "changelog.md"}
LOCAL_LINK = re.compile(r"(?<=\]\()(?!https?:)[^)#\s]+(?=[#)])")
GITHUB_NOTE = re.compile(r"^> On GitHub .*\n", re.MULTILINE)


def in_repository(page: File, link: str) -> str:
    """Returns the path from the repository's root of the file that a page's link names."""
    folder = "" if page.src_uri in ROOT_PAGES.values() else posixpath.dirname(f"docs/{page.src_uri}")
    return posixpath.normpath(posixpath.join(folder, link))


def in_site(path: str) -> str:
    """Returns the name that the site's sources have for a file of the repository."""
    return path.removeprefix("docs/") if path.startswith("docs/") else ROOT_PAGES.get(path, f"source/{path}.md")


def on_files(files: Files, config: MkDocsConfig) -> None:
    for path, name in ROOT_PAGES.items():
        files.append(File.generated(config, name, abs_src_path=str(ROOT / path)))
    texts = [(page, GITHUB_NOTE.sub("", page.content_string)) for page in files.documentation_pages()]
    linked = {in_repository(page, link) for page, text in texts for link in LOCAL_LINK.findall(text)}
    for path in sorted(linked):
        if in_site(path).startswith("source/"):
            listing = f"# {path}\n\n````{Path(path).suffix[1:]}\n{(ROOT / path).read_text(encoding='utf-8')}````\n"
            files.append(File.generated(config, in_site(path), content=listing, inclusion=InclusionLevel.NOT_IN_NAV))


def on_page_markdown(markdown: str, page: Page, config: MkDocsConfig, files: Files) -> str:
    if page.file.src_uri.startswith("source/"):
        return markdown
    folder = posixpath.dirname(page.file.src_uri)
    markdown = GITHUB_NOTE.sub("", markdown)
    return LOCAL_LINK.sub(lambda link: posixpath.relpath(in_site(in_repository(page.file, link[0])), folder), markdown)
