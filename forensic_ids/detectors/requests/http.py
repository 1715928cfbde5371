"""The signs that an HTTP request is not a browser's or an updater's."""

from dataclasses import replace

from forensic_ids.detectors.clients import (
    AFTER_ADDRESS_LOOKUP,
    FALSE_HOST,
    HABIT,
    HEADERS_LACKING,
    NO_AGENT,
    POSING,
    THROWAWAY,
    UNTIED_HOST,
    USUAL_HTTP_PORTS,
)
from forensic_ids.detectors.programs import PROGRAM_NAME
from forensic_ids.detectors.requests.http_rows import HAS_ORIGIN, UNRELATED
from forensic_ids.detectors.signs import Sign
from forensic_ids.detectors.sql import matches
from forensic_ids.traffic.store import SECOND

_OLD_SINCE = "'2015-01-01'"
_BROWSER = "agent IN ('browser', 'old browser')"
_NO_NAME = "(host NOTNULL AND NOT contains(host, '.') AND NOT by_address)"
_ENCODED = r"""unprompted AND len(list_filter(
    regexp_extract_all({}, '[A-Za-z0-9+/_%-]{{40,}}'), lambda it:
        len(regexp_extract_all(it, '[a-z][A-Z]|[A-Za-z][0-9]')) * 7 >= length(it))) > 0"""
_MEDIA_NAME = "[.](gif|jpe?g|png|bmp|avi)$"
_STREAMED = matches("path", "[.](mp[34]|m4[as]|flv|m3u8|ts)$")
_AFTER_PLUG_IN = f"""typed AND got_opaque AND is_outside
    AND t - plug_in_t BETWEEN 0 AND {60 * SECOND}"""

UNTIED = Sign(1, "a Host header that no look-up ties to the address", "is_untied", weak=True)
ONE_PATH = Sign(
    3,
    f"the same path at {UNRELATED} or more domains or networks",
    f"""unprompted AND sites NOTNULL AND (posts OR domains >= {UNRELATED})
        AND agent IS DISTINCT FROM 'app'""",
)

_OF_THE_DESTINATION = (
    Sign(2, "a bare address as the host", "is_outside AND by_address", weak=True),
    Sign(
        2,
        "a Host header that is missing or names no domain",
        f"is_outside AND ({_NO_NAME} OR host IS NULL AND header_names NOTNULL)",
        weak=True,
    ),
    *(UNTIED, FALSE_HOST, UNTIED_HOST),
    Sign(
        1,
        "a little-known name or one on shared hosting",
        "standing IN ('obscure', 'shared hosting') AND domain NOTNULL AND NOT by_address",
        weak=True,
    ),
    THROWAWAY,
    Sign(
        -2,
        "a well-known name that nothing contradicts",
        f"""standing = 'claims well known' AND NOT is_untied AND sites IS NULL
            AND dport IN {USUAL_HTTP_PORTS}""",
    ),
    Sign(
        1,
        "a port that is not usual for HTTP",
        f"is_outside AND NOT is_proxied AND dport NOT IN {USUAL_HTTP_PORTS} AND dport <> 443",
        weak=True,
    ),
    Sign(3, "plain HTTP on the port of HTTPS", "dport = 443"),
)
_OF_THE_CLIENT = (
    Sign(2, "no user agent on record", f"is_outside AND {NO_AGENT}"),
    Sign(
        3,
        "a cookie but no user agent",
        f"is_outside AND {NO_AGENT} AND {matches('header_names', 'cookie')}",
    ),
    Sign(3, "a malformed imitation of a browser's user agent", "agent = 'malformed'"),
    Sign(2, "a very short or meaningless user agent", "is_outside AND agent = 'meaningless'"),
    Sign(3, "the user agent of a Windows script or system tool", "agent = 'script host'"),
    Sign(1, "the user agent of a tool or a library", "agent IN ('tool', 'vague')", weak=True),
    Sign(2, "an obsolete browser's user agent", f"agent = 'old browser' AND time >= {_OLD_SINCE}"),
    Sign(-3, "the user agent of an app or an updater", "agent IN ('app', 'updater')"),
    Sign(
        -2,
        "a phone or tablet as the client, by its other requests",
        "on_phone AND coalesce(agent NOT IN ('app', 'updater'), true)",
    ),
    # What is ordinary for a small device is rare on Windows, whose libraries name themselves.
    Sign(
        1,
        "a client that seems to be a Windows computer",
        f"""on_windows AND is_outside AND unprompted AND CASE
            WHEN {_BROWSER} THEN posts AND NOT {HAS_ORIGIN} OR by_address AND {HEADERS_LACKING} > 0
            WHEN agent IN ('app', 'updater', 'vague') THEN false
            ELSE by_address AND (posts OR agent IS DISTINCT FROM 'product') OR {NO_AGENT} END""",
    ),
    Sign(
        1,
        "a version of Windows in the user agent that is not the host's usual one",
        "windows <> usual_windows",
    ),
    POSING,
    Sign(
        1,
        "a browser's user agent and all but one of a browser's headers",
        f"{_BROWSER} AND (unprompted OR is_untied) AND {HEADERS_LACKING} = 1",
        weak=True,
    ),
    Sign(
        2,
        "a browser's user agent but no page on record that led there",
        f"""{_BROWSER} AND is_outside AND coalesce({HEADERS_LACKING}, 0) < 2 AND NOT {HAS_ORIGIN}
            AND (posts OR by_address AND unprompted AND header_names IS NULL AND route NOTNULL)""",
    ),
    Sign(1, "the old version 1.0 of HTTP", "version = '1.0'", weak=True),
)
_OF_THE_CONTENT = (
    Sign(1, "data sent with no page on record that led to it", "posts", weak=True),
    Sign(
        1,
        "a body of no known type on its connection",
        "method = 'POST' AND typed AND sent_opaque",
        weak=True,
    ),
    Sign(
        1,
        "a direct call of a PHP script",
        "is_outside AND suffix(path, '.php') AND unprompted AND (posts OR path <> uri)",
        weak=True,
    ),
    Sign(1, "data sent to a page that is reported missing", "posts AND status = 404", weak=True),
    Sign(1, "a long run of random or encoded text in the URL", _ENCODED.format("uri"), weak=True),
    Sign(
        4,
        "an encoded path that is named as a picture or a film but is not seen to fetch one",
        f"""is_outside AND {matches("path", _MEDIA_NAME)} AND {_ENCODED.format("path")}
            AND {_BROWSER} AND (posts OR status = 200 AND response_bytes > 100
                AND coalesce(response_content = 'text/plain', typed AND NOT got_media))""",
    ),
    Sign(
        2,
        "a program's name in the path",
        f"""is_outside AND unprompted AND {matches("path", PROGRAM_NAME)}
            AND method = 'GET' AND coalesce(status, 400) >= 400""",
    ),
    Sign(
        4,
        "the name of the machine or its user in the URL or the user agent",
        "is_outside AND unprompted AND names_itself(concat(uri, user_agent), own_names)",
    ),
    Sign(2, "a reply on its connection that is unlike its declared type", "typed AND mistyped"),
    Sign(
        1,
        "a large reply of no known type on its connection",
        "typed AND got_opaque AND unprompted",
        weak=True,
    ),
    Sign(4, "an unreadable reply on its connection, just after Flash or Java", _AFTER_PLUG_IN),
    Sign(1, "no file extension in its path", f"{_AFTER_PLUG_IN} AND '.' NOT IN path"),
    Sign(-2, "a request for streamed video or sound", f"method = 'GET' AND {_STREAMED}"),
    Sign(
        -2,
        "a reply in JSON or XML on its connection, as ordinary services give",
        f"""(got_structured OR {matches("response_content", "json|xml")}) AND status < 300
            AND ({POSING.test} AND windows NOTNULL) IS NOT true""",
    ),
)
SIGNS = (
    *_OF_THE_DESTINATION,
    *_OF_THE_CLIENT,
    *_OF_THE_CONTENT,
    ONE_PATH,
    replace(HABIT, test=f"{HABIT.test} AND coalesce(agent IN ('product', 'tool'), true)"),
    replace(AFTER_ADDRESS_LOOKUP, test="after_lookup AND is_outside AND unprompted"),
)
