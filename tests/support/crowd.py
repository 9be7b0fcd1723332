"""Many clients at once, each in a session of its own, beside connections that stall."""

import asyncio
import time
from contextlib import ExitStack
from dataclasses import dataclass, field

from lxml import etree

from tests.support.mrml import configure, errors, results, step

_STALLS = [b"", b"<mrml", b"<mrml><query-step>"]
_FEATURES = ["viper", "colour-blocks,texture-histogram", "colour-histogram,texture-blocks"]


@dataclass
class Outcome:
    seconds: list = field(default_factory=list)
    errors: list = field(default_factory=list)
    crossed: int = 0
    elapsed: float = 0


def crowd(server, urls, *, clients, stalled, steps):
    """Every client uses one algorithm id, and configures it to give an answer that no other client gets."""
    plans = [_plan(number, urls, clients) for number in range(clients)]
    expected = [results(server.send(f"<open-session/>{setup}{query}")) for setup, query in plans]
    assert len(set(map(tuple, expected))) == clients
    with ExitStack() as stack:
        for number in range(stalled):
            stack.enter_context(server.connect()).sendall(_STALLS[number % len(_STALLS)])
        started = time.perf_counter()
        conversations = asyncio.run(_all(server.mrml_port, plans, steps))
        outcome = Outcome(elapsed=time.perf_counter() - started)
    sessions = set()
    for conversation, answer in zip(conversations, expected, strict=True):
        if isinstance(conversation, Exception):
            outcome.errors.append(repr(conversation))
            continue
        session, timed = conversation
        outcome.crossed += session in sessions
        sessions.add(session)
        for seconds, content in timed:
            outcome.seconds.append(seconds)
            if failures := errors(reply := etree.fromstring(content)):
                outcome.errors += failures
            else:
                outcome.crossed += (reply.get("session-id"), results(reply)) != (session, answer)
    return outcome


def _plan(number, urls, clients):
    features = _FEATURES[number % len(_FEATURES)]
    group = "colour-histogram" if "colour-histogram" in features else "colour-blocks"
    setup = configure(f'pv-features="{features}" pv-weight-{group}="{2 + number / clients}"')
    return setup, step(urls[number % len(urls)], size=30)


async def _all(port, plans, steps):
    return await asyncio.gather(*(_converse(port, *plan, steps) for plan in plans), return_exceptions=True)


async def _converse(port, setup, query, steps):
    _, content = await _timed(port, f"<mrml><open-session/>{setup}</mrml>")
    reply = etree.fromstring(content)
    assert not errors(reply), errors(reply)
    session = reply.get("session-id")
    return session, [await _timed(port, f'<mrml session-id="{session}">{query}</mrml>') for _ in range(steps)]


async def _timed(port, request):
    started = time.perf_counter()
    async with asyncio.timeout(90):
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        writer.write(request.encode())
        content = await reader.read()
    writer.close()
    return time.perf_counter() - started, content
