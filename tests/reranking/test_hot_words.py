"""Hot words that a hypothesis spells, and the files that list them."""

import pytest

import arpa_io
from rerank import HotWords, Hypothesis, NBest, Reranker
from rerank.formats.hot_words import read_hot_words


def read(tmp_path, content):
    (tmp_path / "hot.txt").write_text(content, encoding="utf-8")
    return read_hot_words(tmp_path / "hot.txt")


@pytest.mark.parametrize(
    ("content", "phrases"),
    [
        ('[\n  "kettle",\n  "Ngozi"\n]', {"kettle": 1, "Ngozi": 1}),
        ('{"kettle": 2}', {"kettle": 2}),
        ("term;boost\nkettle;2\nterm;boost\nwhisk;3\n", {"kettle": 2, "whisk": 3}),
        (
            "Ng, Ada\n1,000 Islands\nWindows 11\n",
            {"Ng, Ada": 1, "1,000 Islands": 1, "Windows 11": 1},
        ),
        ("gate, 12\t1\nBluetooth 5.3\n", {"gate, 12": 1, "Bluetooth 5.3": 1}),
        ("name\t2\nrank\t3\n", {"name": 2, "rank": 3}),
        ("name,weight\nNgozi,5000\n", {"Ngozi": 5000}),
        ("name, rank\nkettle\n3.5 mm\t1\n", {"name, rank": 1, "kettle": 1, "3.5 mm": 1}),
        ("kettle:2\nwhisk\n", {"kettle": 2, "whisk": 1}),
        ("[contact]\ncattle => kettle\t2\n", {"[contact]": 1, "cattle => kettle": 2}),
    ],
)
def test_lists_that_are_read(tmp_path, content, phrases):
    assert read(tmp_path, content) == phrases


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("kettle, whisk\n", "several phrases"),
        ("sieve\nkettle, whisk, Ngozi\n", "several phrases"),
        ("周杰，林俊\n王五\n", "several phrases"),
        ("term,boost,comment\nkettle,2,steel\n", "several phrases"),
        ("kettle 1.5\nwhisk\n", "may be a weight"),
        ("Ngozi\ngate, 12\n", "may be a weight"),
        ("张薇\t13800138000\n", "too large for a weight"),
        ('name,phone\n"Ngozi,5\n', "quoting is broken"),
        ("BEGIN:VCARD\nFN;ENCODING=QUOTED-PRINTABLE:=D5=C5\n", "character set"),
        ("flight: 370\n", "may be a weight"),
        ('[{"phrase": "kettle"}]', "not a list of hot words"),
    ],
)
def test_lists_that_are_refused(tmp_path, content, cause):
    with pytest.raises(arpa_io.InputError, match=cause):
        read(tmp_path, content)


@pytest.mark.parametrize(
    "content",
    [
        "姓名\n张薇\n欧阳靖\nAda Ng\n",
        "1. 张薇\n2、欧阳靖\n3) Ada Ng\n",
        '"张薇",,\n欧阳靖,,\n,,\nAda Ng,\n',
        "通讯录,,\n五月\n序号,姓名,手机\n1,张薇,13800138000\n,,\n2,欧阳靖,\n3,Ada Ng,010-8888\n",
        "Name\tExtension\n张薇\t801\n欧阳靖\t802\nAda Ng\t803\n",
        f'First Name,Last Name,Notes{",Phone" * 200}\n薇,张,"a,\nb"\n欧阳靖,,\nAda,Ng,\n',
        "BEGIN:VCARD\nN:张;薇;;;\nFN:薇 张\nNOTE:x\nEND:VCARD\n"
        "BEGIN:VCARD\nFN;CHARSET=UTF-8;ENCODING=QUOTED-PRINTABLE:=E6=AC=A7=E9=98=\n=B3=E9=9D=96\n"
        "END:VCARD\nBEGIN:VCARD\nTEL:110\nEND:VCARD\n"
        "BEGIN:VCARD\nN:Ng;Ada\nFN:Ad\n a Ng\nEND:VCARD\n",
    ],
)
def test_contacts_as_people_export_them(tmp_path, content):
    (path := tmp_path / "contacts.csv").write_text(content, encoding="utf-8-sig", newline="\r\n")
    assert read_hot_words(path) == {"张薇": 1, "欧阳靖": 1, "Ada Ng": 1}


@pytest.mark.parametrize(
    "line",
    ["张薇（财务）", "李想-销售", "A王小明", "欧阳靖❤️", "Ada 139 1234 5678", "张薇 李想 王五 赵六"],
)
def test_a_name_with_more_than_is_said_draws_a_notice(tmp_path, line):
    with pytest.warns(arpa_io.Notice, match=r"hot\.txt:2: .* more than a name"):
        assert read(tmp_path, f"Ngozi\n{line}\n") == {"Ngozi": 1, line: 1}


@pytest.mark.parametrize("name", ["张薇\n", " 张薇 ", "张\u3000薇", "张  薇"])
def test_a_names_padding_is_not_written(name):
    assert Reranker().best(["打电话给张威"], hot_words=[name]).text == "打电话给张薇"


def test_a_spaced_name_stays_so_in_spaced_text():
    assert Reranker().best(["打 给 张 威"], hot_words=["张 薇"]).text == "打 给 张 薇"


def test_contacts_that_are_not_names_alone_are_refused():
    with pytest.raises(arpa_io.InputError, match="'张薇' is too large for a weight"):
        HotWords({"李想": 1, "张薇": "13800138000"})
    with pytest.raises(TypeError, match="not None"):
        HotWords(["张薇", None])
    with pytest.raises(TypeError, match="not the whole table"):
        HotWords(pytest.importorskip("pandas").DataFrame({"姓名": ["张薇"]}))


def test_a_repeated_phrase_earns_nothing_more():
    ranking = Reranker(hot_words=["ngozi"]).rank([("ask ngozi", -1), ("ask ngozi ngozi", -1.5)])
    assert [(ranked.rank, ranked.parts["hot_words"]) for ranked in ranking] == [(1, 2), (2, 2)]


@pytest.mark.parametrize(
    ("phrase", "text", "bonus"),
    [
        ("トヨタ", "これはトヨタのくるまです", 2),
        ("ภูเก็ต", "เราไปภูเก็ตกัน", 2),
        ("부산", "오늘 부산에서 만나요", 2),
        ("부산", "농업부산물", 0),
    ],
)
def test_phrases_match_inside_unspaced_text(phrase, text, bonus):
    assert Reranker(hot_words=HotWords([phrase], exact=True)).best([text]).total == bonus


def test_a_lists_own_phrases_count_for_it_alone_and_beside_the_usual_ones():
    hypotheses = [Hypothesis("the cup", -1), Hypothesis("the kettle", -2), Hypothesis("a pan", -3)]
    own = [None, ["kettle"], {"pan": 3}, None]
    lists = [NBest(str(at), hypotheses, hot_words=phrases) for at, phrases in enumerate(own)]
    assert [r.best.rank for r in Reranker().rank_all(lists)] == [1, 2, 3, 1]
    totals = [r.best.total for r in Reranker(hot_words={"pan": 1.25}).rank_all(lists)]
    assert totals == [-0.5, 0, 3, -0.5]


def test_a_name_does_not_beat_an_everyday_homophone_by_what_the_model_charges():
    lm = arpa_io.train(["我 的 城 市 很 大", "程 先 生 来 了", "他 是 老 师"] * 3, order=2)
    pairs = [("我的城市很大", -0.5), ("我的程式很大", -4.0)]
    assert Reranker(lm, lm_weight=1, hot_words=["程式"]).best(pairs).rank == 1
    level = [("我的城市很大", -0.5), ("我的程式很大", -2.5)]
    assert Reranker(lm, hot_words=["程式"]).best(level).text == "我的程式很大"


def test_a_long_line_is_refused_before_the_rest_is_read(monkeypatch):
    def lines(*_, **__):
        yield from enumerate(["kettle"] * 20 + ["x" * 1001], 1)
        pytest.fail("read past the long line")

    monkeypatch.setattr("rerank.formats.hot_words.read_lines", lines)
    with pytest.raises(arpa_io.InputError, match="limit of 1,000"):
        read_hot_words("hot.txt")
