import csv
import io
from urllib.parse import unquote

import numpy as np
from lxml import etree, html

from silentspeech.report import plots
from silentspeech.report.page import Page, Section, render
from silentspeech.report.plots import Plot
from silentspeech.report.tables import ReportTable

MARKUP = '<img src=x onerror="a">&$x^{$'


def page(items, simulated=False):
    sections = [Section(MARKUP, MARKUP, items), Section("Nothing", "", [])]
    return Page(
        MARKUP, MARKUP, [(MARKUP, MARKUP)], sections, simulated, [MARKUP], {"key": MARKUP}, 7, {"numpy": "2"}
    )


def test_text_stays_text_and_the_page_needs_no_other_file():
    svg = plots.heat_map(np.eye(2), [MARKUP[:20], "\x01"], ["a", "b"], (MARKUP, "x", "y"))
    files = render(page([ReportTable("t", MARKUP, [MARKUP], [[MARKUP]], MARKUP), Plot("p", MARKUP, svg)]))
    tree = html.fromstring(files["report.html"])
    assert not tree.xpath("//script | //link | //*[@onerror]")
    assert tree.xpath("//td/text()") == tree.xpath("//h1/text()") == [MARKUP]
    addresses = [address for address in tree.xpath("//@href | //@src") if address[0] != "#"]
    assert all(address.startswith("data:") for address in addresses)
    held = [unquote(address.partition(",")[2]) for address in addresses]
    assert held == [files[name] for name in ("tables/t.csv", "tables/t.tex", "plots/p.svg")]
    assert MARKUP in etree.fromstring(files["plots/p.svg"]).itertext()
    assert "Seed 7" in tree.text_content() and "Nothing" not in tree.text_content()
    assert "SIMULATED" not in files["report.html"]


def test_simulated_data_is_labelled_in_every_file():
    svg = plots.lines({"a": ([0, 1], [1, 2])}, "x", "y")
    files = render(page([ReportTable("t", "T", ["h"], [["1"]]), Plot("p", "P", svg)], simulated=True))
    assert len(files) == 4 and all("simulated" in text for text in files.values())
    assert "simulated data" in etree.fromstring(files["plots/p.svg"]).itertext()


def test_csv_runs_no_formula_and_keeps_numbers():
    text = ReportTable("t", "T", ["a", "b"], [["=1+1", "-3.5"], ["@x", 'é, "y"']]).csv()
    rows = list(csv.reader(io.StringIO(text.encode().decode("utf-8-sig"))))
    assert rows == [["a", "b"], ["'=1+1", "-3.5"], ["'@x", 'é, "y"']]


def test_latex_escapes_text_and_sets_numbers_right():
    text = ReportTable("t", "50% of λ", ["a_b", "n"], [[r"[\input{x}&", "1.5 ± 2"]]).latex()
    assert r"\caption{50\% of $\lambda$.}" in text and r"\begin{tabular}{lr}" in text
    assert r"{[}\textbackslash{}input\{x\}\& & 1.5 $\pm$ 2 \\" in text


def test_csv_gives_each_of_two_counts_a_column():
    table = ReportTable("a", "A", ["Sure", "Located"], [["5 (3)", "2 of 4"]])
    assert table.csv() == '\ufeffSure,"Sure, right",Located,"Located, of"\n5,3,2,4\n'
