"""How a request reaches an endpoint. A host may bring its own way."""

import json
import re
import ssl
import urllib.request
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

import aiohttp
import certifi

from grounding_meter_env.errors import InputError
from grounding_meter_env.secrets import secrets_in

if TYPE_CHECKING:
    import openai

MAX_REPLY_BYTES = 64 * 2**20
CONNECT_SECONDS = 5

Body = dict[str, Any]


class Unreachable(ConnectionError):
    """No connection could be made at all."""


@dataclass(frozen=True)
class Response:
    status: int
    body: Any
    """Bytes, or JSON that is already parsed."""
    headers: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Transport:
    post: Callable[[Body], Awaitable[Response]]
    """Sends one chat request, once. Raises ConnectionError or TimeoutError if nothing came back."""
    url: str | None = None
    """Shown and saved, so without credentials."""
    secrets: tuple[str, ...] = field(default=(), repr=False)
    close: Callable[[], Awaitable[None]] | None = None
    key_var: str | None = None
    """Where the key came from, to say so when it is refused."""


def connect(
    base_url: str,
    key: str | None = None,
    headers: Mapping[str, str] | None = None,
    *,
    key_var: str | None = None,
) -> Transport:
    """Post with aiohttp alone.

    The `openai` client takes over a second to import, and adds headers from OPENAI_ORG_ID and
    OPENAI_CUSTOM_HEADERS whichever server it talks to.
    """
    sent = {"content-type": "application/json", "user-agent": "grounding-meter"}
    if key:
        sent["authorization"] = f"Bearer {key}"
    for name, value in (headers or {}).items():
        if not re.fullmatch(r"[\w.-]+", name, re.ASCII) or not value.isprintable():
            raise InputError("setting 'headers': a name or value holds a character that HTTP bars")
        sent[name.lower()] = value.strip()
    session = _Session(base_url, sent)
    return Transport(session.post, _public(base_url), secrets_in(sent), session.close, key_var)


def from_client(client: "openai.AsyncOpenAI") -> Transport:
    """Post through a client that its owner goes on using, and closes."""
    import openai

    once = client.with_options(max_retries=0)

    async def post(body: Body) -> Response:
        chat = once.chat.completions.with_streaming_response
        try:
            async with chat.create(model=body["model"], messages=[], extra_body=body) as reply:
                return Response(reply.status_code, await _read(reply.iter_bytes()), reply.headers)
        except openai.APIStatusError as error:
            return Response(error.status_code, error.response.content, error.response.headers)
        except openai.APITimeoutError as error:
            raise TimeoutError from error
        except Exception as error:
            # A body that breaks off raises the HTTP library's own error, and the library varies.
            cause = error.__cause__ if isinstance(error, openai.APIConnectionError) else error
            kinds = {kind.__name__ for kind in type(cause).__mro__}
            if "ConnectError" in kinds:
                raise Unreachable(str(cause)) from error
            if cause is not error or "RequestError" in kinds:
                raise ConnectionError(str(cause)) from error
            raise

    secrets = (client.api_key, *secrets_in(client.auth_headers))
    return Transport(post, _public(str(client.base_url)), secrets)


class _Session:
    def __init__(self, base_url: str, headers: Mapping[str, str]) -> None:
        parts = urlsplit(base_url)
        self._url = parts._replace(path=parts.path.rstrip("/") + "/chat/completions").geturl()
        self._headers = headers
        self._proxy = _proxy_for(parts.scheme, parts.hostname or "")
        self._session: aiohttp.ClientSession | None = None

    async def post(self, body: Body) -> Response:
        self._session = self._session or self._open()
        try:
            # A redirect would take the prompts, and any key in a custom header, somewhere else.
            async with self._session.post(
                self._url, data=json.dumps(body).encode(), allow_redirects=False, proxy=self._proxy
            ) as reply:
                return Response(reply.status, await _read(reply.content.iter_any()), reply.headers)
        except aiohttp.ClientConnectorError as error:
            refused = isinstance(error.os_error, ConnectionRefusedError)
            raise Unreachable("connection refused" if refused else error.os_error) from error
        except aiohttp.ConnectionTimeoutError as error:
            raise Unreachable(f"no connection within {CONNECT_SECONDS} s") from error
        except aiohttp.ClientError as error:
            # Its own text may hold the proxy's password.
            raise ConnectionError(type(error).__name__) from error

    async def close(self) -> None:
        session, self._session = self._session, None
        if session:
            await session.close()

    def _open(self) -> aiohttp.ClientSession:
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, ssl=self._trust()),
            headers=self._headers,
            timeout=aiohttp.ClientTimeout(sock_connect=CONNECT_SECONDS),
            cookie_jar=aiohttp.DummyCookieJar(),
        )

    def _trust(self) -> ssl.SSLContext | bool:
        if not self._url.startswith("https"):
            return True
        context = ssl.create_default_context()
        context.load_verify_locations(certifi.where())  # some Pythons come with no roots
        return context


async def _read(chunks: Any) -> bytes:
    """Stop just past the limit, which is enough for the reply to be refused."""
    body = bytearray()
    async for chunk in chunks:
        body += chunk
        if len(body) > MAX_REPLY_BYTES:
            break
    return bytes(body)


def _proxy_for(scheme: str, host: str) -> str | None:
    if host in ("localhost", "127.0.0.1", "::1") or urllib.request.proxy_bypass(host):
        return None
    return urllib.request.getproxies().get(scheme)


def _public(url: str) -> str:
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"
