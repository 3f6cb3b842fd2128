"""Turns the standard library's first modules into HTML with Pygments."""

import ast
from pathlib import Path

import pygments.formatters
import pygments.lexers

total = 0
for path in sorted(Path(ast.__file__).parent.glob("[a-z]*.py"))[:30]:
    page = pygments.highlight(path.read_text(), pygments.lexers.PythonLexer(), pygments.formatters.HtmlFormatter())
    total += len(page)
print(total)
