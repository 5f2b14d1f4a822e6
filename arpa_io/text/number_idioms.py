"""What is said around numbers, which CLDR's rules leave out: money, times and percentages.

Each entry lists a language's phrasings, the commonest first, with "|" between them.
"""

from typing import NamedTuple


class Idioms(NamedTuple):
    """One language's phrasings. A symbol that has no word here stays a symbol."""

    percent: str = "{} %"
    minus: str = ""
    clock: str = "{} {}"
    full_hour: str = "{}"
    dollars: str = "$"
    euros: str = "€"
    pounds: str = "£"
    yuan: str = "¥"
    with_cents: str = "{whole} {unit} {cents}"
    dash: str = ""
    slash: str = ""
    colon: str = ""
    point: str = ""  # Only where CLDR's rules lack the word.

    def currency(self, symbol: str) -> list[str]:
        """Return the names of a currency."""
        names = {"$": self.dollars, "€": self.euros, "£": self.pounds, "¥": self.yuan}
        return names[symbol].split("|")


_PLAIN = Idioms()
_IDIOMS = {
    "en": Idioms(
        percent="{} percent|{} per cent",
        minus="negative",
        full_hour="{} o'clock|{}|{} hundred",
        dollars="dollars|dollar|bucks",
        euros="euros|euro",
        pounds="pounds|pound",
        yuan="yuan|yen",
        with_cents="{whole} {unit} {cents} {cent}|{whole} {unit} and {cents} {cent}"
        "|{whole} {unit} {cents}|{whole} {cents}",
        dash="|to|dash|through",
        slash="|over|slash|out of",
        colon="|to",
    ),
    "zh": Idioms(
        percent="百分之{}",
        minus="零下",
        clock="{}点{}分|{}点{}|{}时{}分",
        full_hour="{}点|{}点整|{}点钟",
        dollars="美元|美金",
        euros="欧元",
        pounds="英镑",
        yuan="元|块|块钱|日元",
        dash="|到|至|比|杠",
        slash="|杠",
        colon="比",
    ),
    "ja": Idioms(
        percent="{}パーセント",
        clock="{}時{}分|{}時{}",
        full_hour="{}時",
        dollars="ドル",
        euros="ユーロ",
        pounds="ポンド",
        yuan="円",
        point="点",
    ),
    "ko": Idioms(
        percent="{} 퍼센트|{} 프로",
        minus="마이너스",
        clock="{} 시 {} 분",
        full_hour="{} 시",
        dollars="달러",
        euros="유로",
    ),
    "th": Idioms(percent="{}เปอร์เซ็นต์|ร้อยละ{}", point="จุด"),
    "hi": Idioms(percent="{} प्रतिशत", point="दशमलव"),
    "id": Idioms(percent="{} persen", point="koma"),
    "vi": Idioms(percent="{} phần trăm", point="phẩy"),
    "de": Idioms(
        percent="{} prozent",
        clock="{} uhr {}|{} {}",
        full_hour="{} uhr|{}",
        dollars="dollar",
        euros="euro",
        pounds="pfund",
    ),
    "nl": Idioms(
        percent="{} procent",
        clock="{} uur {}|{} {}",
        full_hour="{} uur|{}",
        dollars="dollar",
        euros="euro",
        point="komma",
    ),
    "fr": Idioms(
        percent="{} pour cent",
        clock="{} heures {}|{} heure {}",
        full_hour="{} heures|{} heure",
        dollars="dollars|dollar",
        euros="euros|euro",
        pounds="livres|livre",
    ),
    "es": Idioms(
        percent="{} por ciento",
        clock="{} y {}|{} {}",
        full_hour="{}|{} en punto",
        dollars="dólares|dólar|pesos",
        euros="euros|euro",
        pounds="libras|libra",
        with_cents="{whole} {unit} con {cents}|{whole} {unit} {cents}",
    ),
    "it": Idioms(
        percent="{} per cento",
        clock="{} e {}|{} {}",
        dollars="dollari|dollaro",
        euros="euro",
        pounds="sterline",
    ),
    "pt": Idioms(
        percent="{} por cento",
        clock="{} e {}|{} {}",
        full_hour="{} horas|{}",
        dollars="dólares|dólar",
        euros="euros|euro",
    ),
    "pl": Idioms(percent="{} procent", euros="euro"),
    "ru": Idioms(
        percent="{} процентов|{} процента|{} процент", dollars="долларов|доллара", euros="евро"
    ),
    "tr": Idioms(percent="yüzde {}", dollars="dolar", euros="avro|euro", point="virgül"),
}
LANGUAGES_WITH_IDIOMS = tuple(_IDIOMS)


def idioms(language: str) -> Idioms:
    """Return the phrasings of a language, or of the one that it is a variety of."""
    return _IDIOMS.get(language.partition("_")[0], _PLAIN)
