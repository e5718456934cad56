"""What a column's name says about its values. Each function takes the name as it is written."""

from __future__ import annotations

import re
from collections.abc import Callable


def _matcher(pattern: str) -> Callable[[str], bool]:
    compiled = re.compile(pattern, re.DOTALL)
    return lambda name: compiled.fullmatch(name) is not None


UNNAMED_INDEX = "__index_level_0__"  # as pandas stores one in Parquet
# No name at all, or one that pandas or R gives an index.
is_index = _matcher(r"#?|Unnamed: \d+(\.\d+)?|index|level_\d+|__index_level_\d+__|rownames|\.\.\.1")
_ends_in_id = _matcher(
    r"(.*[\W\d_])?(?i:id)\W*|.*[a-z]ID|.*[A-Za-z]Id|cluster"
    r"|(?i:(customer|client|user|account|item|product|order|movie|patient|store|session|row)id)"
)
_is_count = _matcher(
    r"(?i)(\w*count\w*\(|(distinct[ _]?)?count[ _].+[ _]id|(distinct )?count of ).*"
    r"|(n|nb|num|number_of|cnt|distinct|unique|nunique)_.+_id"
)
_JOINED = re.compile(r"([._][xy]|_left|_right)$")  # what a join adds to a name that both sides have
_mentions_id = _matcher(
    r"(.*[\W_])?(?i:u?u?id|guid|fid|gid|objectid|geoid|seqn|rownames?)([\W_\d].*)?"
    r"|(?i:(customer|client|account|order|employee|invoice|phone|card|serial)[ _]?(number|num|nr))"
    r"|(id|ID)[A-Z][a-z].*|(index|Unnamed: 0)([._][xy]|_left|_right)"
    r"|.+(?i:[ _.](no|key|code|[sfp]k|hash))|.*[a-z](No|Key|Code)|(?i:(zip|post|postal)code|zip)"
    r"|_+(?!c[0-9]+$)[a-z]\w*"  # what connectors add: __lsn, _commit_version
    r"|(?i:fips|postal|plz|cep|(tele)?phone|tel|sku|barcode|ean|gtin|upc|isbn)"
    r"|(?i:hash(diff|key|\(.*)?|checksum|crc(32)?|lsn|partition|rn|row_?num(ber)?)"
    r"|(?i:(\w+_)?(cust|order|part|supp|nation|region)key)"
    r"|(?i:.*nummer|(code|c[oó]digo|codice|n[°º]|номер|код)([ _.].*)?|.*(番号|编号|編號|번호))"
)
is_list_of_ids = _matcher(r"(?i:(.*[\W_])?ids)|.*[a-z]Ids")
# What a group-by counts, and then leaves the count under its name.
is_id_of_event = _matcher(
    r"(?i)((order|trans\w*|txn|invoice|session|event|trip|ride|visit|ticket|booking|payment"
    r"|purchase|review|sale|claim|call)[ _]?)?id"
)
is_counter = _matcher(
    r"X|(?i:(.*[\W_]|s|sl|sr|row|line)?(no|nr|num|number|index|idx|row|obs|serial|rn|seq|offset)\W*)"
)
is_entity = _matcher(
    r"(?i)user|item|movie|product|customer|client|account|store|shop|branch|part|node|doc|patient"
    r"|subject|student|employee|order|invoice|station|sensor|key|code|year|quarter|month|week"
)
_is_kind_of_label = _matcher(r"(?i)name|label|category|group|region|country|city|gene|sample|term")
is_key = _matcher(
    r"(?i)(user|item|movie|product|customer|doc|word|term|node|src|dst|source|target|from|to"
    r"|row|col|column|i|j|u|v)(_?(idx|index|no|node|name|[12]))?"
    r"|.+(?-i:[ _]no|No|[ _]code|Code)"
)
is_embedding = _matcher(
    r"(.*[\W_]|.*[a-z](?=[A-Z]))?(?i:features?|emb|embed\w*)(_.*)?|(?i:vec|vectors?|values)"
)
is_value = _matcher(
    r"(?i)(.*_)?(value|price|cost|amount|qty|quantity|rating|score|weight|revenue|sales|gdp"
    r"|income|salary|population|balance)"
)
is_duration = _matcher(
    r"(?i).*(duration|elapsed|avg|average|mean|total|pace|length|runtime|talk|handle|wait|spent).*"
)
is_timestamp = _matcher(r"(?i).*time_?stamp.*|ts|(unix_?)?time|epoch")
_mentions_time = _matcher(
    r"(?i:.*(?<![a-z])(date|dt|(date|unix|start|end)?time)(?![a-z]).*|.*_at|day|dob|birth_?day)"
    r"|(?i:.*((?<!life)time|(?<!up)(?<!candi)(?<!man)date))|.*[a-z](Date|Time).*|(Date|Time)[A-Z].*"
)
_are_ends = _matcher(
    r"(?i)((src|source|from|origin|follower|citing|parent)[^\n]*|u)\n"
    r"((dst|dest|target|to|followe[ed]|cited|child).*|v)"
    r"|(?!(var|v|x|col|column|dim|level|index|key|field|_c)_?1\n)(?P<stem>.*[a-z_])[1a]\n(?P=stem)[2b]"
)
_are_row_and_column = _matcher(r"(?i)row[^\n]*\ncol.*|i\nj")
# A line that is surely a header, though nothing below it is a number.
is_header_of_keys = _matcher(r"(?i)\W*(row\W+col|source\W+target|src\W+dst|from\W+to)\W*")

# What programs call a total and an average, in the languages that spreadsheets most often have.
# The patterns serve Arrow too, to which only ASCII letters make a word.
TOTAL = (
    r"(?i:\b((sub|grand ?|eind|hoved)?tota(ls?|le|al|ux|lsumma?)|sum(me|a|ma)?|gesamt\w*|insgesamt"
    r"|toplam|razem|celkem)\b|yhteensä|součet|összeg|összesen|итог|всего|[总總合][计計]|総計|합계)"
)
AVERAGE = (
    r"(?i:\b(average|avg|mean|median[ae]?|overall|mittelwert|durchschnitt|moyenne|promedio"
    r"|gemiddelde)\b|média|среднее|平均|평균)"
)
# A row that the others are measured against.
YARDSTICK = (
    r"(?i:(points |marks )?possible( points)?|max(imum)?\.? (points|score|marks|possible)|out of"
    r"|count|target|goal|budget|benchmark|weight(s|ing)?|threshold)"
)
is_total = _matcher(f".*{TOTAL}.*")
is_margin = _matcher(
    r"(?i)(?-i:All)|grand total|gesamtergebnis|total (g[eé]n[eé]ral|geral)|totale complessivo"
    r"|eindtotaal|totalsumma|suma końcowa|genel toplam|общий итог|总计|總計|総計|총합계"
)


def is_id(name: str) -> bool:
    return (is_index(name) or _ends_in_id(_JOINED.sub("", name))) and not _is_count(name)


def is_common(name: str) -> bool:
    """Whether a field is likelier to be the name of a column of labels than one of the labels."""
    return is_id(name) or is_entity(name) or is_time(name) or _is_kind_of_label(name)


def could_be_id(name: str) -> bool:
    return _mentions_id(name) and not (_is_count(name) or re.search("(?i)count$|_of_", name))


def is_time(name: str) -> bool:
    """A moment or a day, and not a sum like year_to_date."""
    return (is_timestamp(name) or _mentions_time(name)) and not re.search("(?i)to.?date", name)


def are_ends_of_edges(first: str | None, second: str | None) -> bool:
    return _are_ends(f"{first}\n{second}")


def come_in_this_order(first: str, second: str) -> bool:
    """As a row comes before a column, and a source before a target."""
    return are_ends_of_edges(first, second) or _are_row_and_column(f"{first}\n{second}")
