"""Whatever comes in, the reply is well-formed MRML, and only Pitviper's own errors are raised on the way."""

import random

from lxml import etree

from pitviper.errors import InvalidRequest
from pitviper.gateway.log.history import read_log
from pitviper.gateway.mrml.export import exported
from pitviper.gateway.mrml.framing import RequestReader
from pitviper.gateway.mrml.requests import answer
from pitviper.gateway.records.sessions import Credentials
from tests.support.gateway import ORIGIN, gateway
from tests.support.mrml import configure, step, url

RED = url("red/0.jpg", "museum")
OPTIONS = 'cui-weighting-function="BinaryTerm" cui-percentage-features="50" pv-features="viper,text=2"'
PARTS = (
    '<algorithm cui-weight="2" cui-block-color-blocks="yes"/><algorithm pv-weight-text="3" collection-id=""/>'
)
WORDS = 'pv-text="red" pv-keywords="bowl" pv-cursor="" result-cutoff="0" cui-pr-time-cutoff-point="0"'
FILTERS = f'<pv-folder path="red"/><pv-only image-location="{RED}"/><pv-collection collection-id="museum"/>'
SAMPLES = [
    configure(f'algorithm-id="a" cui-base-type="multiple" {OPTIONS}', PARTS)
    + step(RED, attributes='algorithm-id="a"'),
    step(RED, (RED, -0.5), attributes=f'{WORDS} pv-explain="y" pv-annotations="y"', children=FILTERS),
    '<get-collections query-paradigm-id=""/><get-algorithms collection-id="plain"/><get-sessions/>'
    '<get-property-sheet algorithm-id="viper"/><get-server-properties/><cui-random-images result-size="1"/>',
    '<begin-transaction transaction-id="1"/><user-data command="a" steps="1"/><end-transaction/>'
    '<rename-session session-name="a"/><open-session user-name="a"/><close-session session-id=""/>',
]
VALUES = [
    *[
        "",
        " ",
        "0",
        "-1",
        "1e999",
        "1e-320",
        "nan",
        "0x1",
        "1_0",
        "١٢",
        "9" * 19,
        "9" * 5000,
        "yes",
        "=",
        ",",
        "*=0",
    ],
    *[
        "%00",
        "%ff",
        "..",
        "/",
        "<&\"'>",
        "\n",
        "\x85\u2028",
        "\U0001f40d",
        "museum",
        "plain",
        "text",
        "sub1",
        "AAAA",
    ],
    *["file:/%00", "file:", "data:", "data:;base64,é", url("%", "\0"), url(b"\xff", b"\xff"), RED + "/.."],
]
SPLINTERS = [
    b"<",
    b">",
    b"&",
    b'"',
    b"\0",
    b"\xff",
    b"<!--",
    b"<![CDATA[",
    b"<?a?>",
    b"&#0;",
    b"</mrml>",
    b"<a:b/>",
]


def with_odd_values(message, chance):
    root = etree.fromstring(message)
    elements = list(root.iter())
    places = [(element, name) for element in elements for name in element.attrib]
    for element, name in chance.sample(places, chance.randint(1, 3)):
        element.set(name, chance.choice(VALUES))
    if chance.random() < 0.3:
        chance.choice(elements[1:]).tag = chance.choice(elements).tag
    return etree.tostring(root)


def with_odd_bytes(message, chance):
    for _ in range(chance.randint(1, 3)):
        at = chance.randrange(len(message))
        message = message[:at] + chance.choice([b"", *SPLINTERS]) + message[at + chance.choice([0, 1, 20]) :]
    return message


def reply_to(message, backend, cut):
    reader = RequestReader(lambda _: None)
    try:
        for chunk in (message[:cut], message[cut:]):
            if (request := reader.feed(chunk)) is not None:
                return etree.fromstring(answer(backend, request, "127.0.0.1", lambda _: None))
        return reader.give_up()
    except InvalidRequest:
        return None
    finally:
        reader.close()


def test_damaged_requests(archive, database):
    chance, tags = random.Random(0), set()
    with gateway(archive, database) as client:
        for turn in range(1000):
            if turn % 5 == 0:
                session = client.backend.records.sessions.open(Credentials(), "").id
            message = f'<!DOCTYPE mrml><mrml session-id="{session}">{chance.choice(SAMPLES)}</mrml>'.encode()
            message = (with_odd_values if turn % 2 else with_odd_bytes)(message, chance)
            if (reply := reply_to(message, client.backend, chance.randrange(len(message)))) is not None:
                tags |= {element.tag for element in reply}
    assert tags >= {"error", "query-result", "acknowledge-session-op", "algorithm-list"}
    assert len(etree.fromstring(b"".join(exported(read_log(database), ORIGIN)))) > 100
