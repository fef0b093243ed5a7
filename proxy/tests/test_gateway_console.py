"""The console of a real gateway in a real browser, its metrics, and the alert rules."""

import http.client
import json
import os
import re
import secrets
import shutil
import ssl
import subprocess
import threading
import time
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import urlencode

import pytest
from proxy_checks import require
from proxy_cluster import ALICE, client, free_port, output
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.support.expected_conditions import staleness_of
from selenium.webdriver.support.wait import WebDriverWait

ALERTS = Path(__file__).parents[1] / "console" / "alerts"
MARKUP = '<img src=x onerror="document.title=1">&amp;'
PASSWORD, TOKEN = f"ü+&= {secrets.token_hex(8)}", secrets.token_hex(16)

LINK = {
    "peer": MARKUP,
    "assurance": "its (OS randomness, emulated link)",
    "up": True,
    "has_key": True,
    "alarm": f"{MARKUP} listens",
    "emulated": True,
    "qber": 0.0231,
    "key_rate_bps": 12345.6,
    "send": {"stock_bits": 1_500_000},
    "receive": {"stock_bits": 2048},
    "recent": [{"qber": 0.02}, {"qber": 0.0231}],
}
ROUTE = {"route": {"cargo": "shares", "path": ["here", MARKUP]}, "circuits": 7}


@pytest.fixture
def node():
    """Stands in for a node, with names that no topology would allow."""

    class Status(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            status = {"site": f"</title>{MARKUP}", "links": [LINK], "routes": [ROUTE]}
            self.wfile.write(json.dumps(status).encode())

    with HTTPServer(("127.0.0.1", 0), Status) as server:
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        yield server
        server.shutdown()


@pytest.fixture
def browser(tmp_path):
    require("chromium")
    require("chromedriver")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    quiet = "gpu quic background-networking component-update sync"
    for flag in [
        *("--headless", "--no-first-run", "--window-size=1280,900", "--no-proxy-server"),
        *(f"--disable-{feature}" for feature in quiet.split()),
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        f"--user-data-dir={tmp_path / 'browser'}",
        *(["--no-sandbox"] if os.geteuid() == 0 else []),
    ]:
        options.add_argument(flag)
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        yield driver


def start(cluster, **settings):
    """A gateway whose third store has markup for a name, and its console's port."""
    port, stores = free_port(), cluster.gateway_config()["stores"]
    stores[2]["name"] = MARKUP
    console = {"listen": f"127.0.0.1:{port}", "operators": {MARKUP: PASSWORD}} | settings
    gateway = cluster.add_gateway(console=console, stores=stores)
    client(gateway.url, ALICE).put_object(Bucket="bulk", Key="secret-name", Body=bytes(5000))
    return gateway, port


def ask(port, method, path, form=None, context=None, **headers):
    link = http.client.HTTPConnection("127.0.0.1", port)
    if context:
        link = http.client.HTTPSConnection("127.0.0.1", port, context=context)
    with closing(link):
        headers["Content-Type"] = "application/x-www-form-urlencoded"
        link.request(method, path, form and urlencode(form), headers)
        reply = link.getresponse()
        return reply.status, reply.headers, reply.read().decode()


def custody(gateway, command):
    arguments = ["archistar-proxy", command, "--config", gateway.folder / "config.toml"]
    return subprocess.run(arguments, capture_output=True).returncode


def test_an_operator_sees_everything_as_text_and_follows_a_fault(own, node, browser):
    gateway, port = start(own, node=f"127.0.0.1:{node.server_port}")
    url = f"http://127.0.0.1:{port}"

    def press(button):
        pressed = browser.find_element(By.XPATH, f"//button[.='{button}']")
        pressed.click()
        WebDriverWait(browser, 60, 0.05).until(staleness_of(pressed))

    def log_in(password):
        browser.find_element(By.NAME, "name").send_keys(MARKUP)
        browser.find_element(By.NAME, "password").send_keys(password)
        press("Log in")

    def text(selector):
        # In one step, since the page reloads itself.
        shown = browser.execute_script(f"return document.querySelector('{selector}').innerText")
        return " ".join(shown.split())

    def wait_for(selector, words):
        deadline = time.monotonic() + 60
        while words not in text(selector):
            assert time.monotonic() < deadline, text(selector)
            time.sleep(0.5)
            browser.refresh()

    browser.get(url)
    log_in("a wrong password")
    assert "is wrong" in text("main") and "bulk" not in browser.page_source
    log_in(PASSWORD)

    assert browser.title == f"</title>{MARKUP} · Archistar"
    assert f"{MARKUP} Log out" in text("header")
    assert text("#links tbody") == (
        f"{MARKUP} alarm {MARKUP} listens its OS randomness, emulated link "
        "2.31% 12.3 kbit/s 1.50 Mbit 2.05 kbit"
    )
    assert text("#routes tbody") == f"shares here → {MARKUP} 7"
    assert text("#buckets tbody") == (
        "bulk computational OS randomness, emulated link 2 of 3 Krawczyk, with tags – "  # noqa: RUF001
        "its its OS randomness, emulated link 2 of 3 Shamir, with tags –"  # noqa: RUF001
    )
    assert f"{MARKUP} answers" in text("#stores")
    assert "Last audit None yet" in text("#summary")
    assert browser.execute_script("return document.querySelectorAll('img, script').length") == 1
    loaded = browser.execute_script("return performance.getEntriesByType('resource')")
    assert {item["name"] for item in loaded} == {f"{url}/console.css", f"{url}/icon.svg"}
    assert browser.execute_script("return getComputedStyle(document.body).margin") == "0px"
    assert browser.execute_script("return document.cookie") == ""

    own.stores[2].kill()
    client(gateway.url, ALICE).put_object(Bucket="bulk", Key="meanwhile", Body=bytes(200_000))
    assert custody(gateway, "audit") == 1
    wait_for("#custody", f"failed at {MARKUP}")
    assert f"{MARKUP} away" in text("#stores")
    assert re.search("2 of 3 answer .* Failed .* backlog [1-9]", text("#summary"))

    own.stores[2].start()
    assert custody(gateway, "repair") == 0
    node.shutdown()
    node.server_close()
    wait_for("#summary", "Passed just now Repair backlog 0 shares")
    wait_for("#links", "no node answers at")

    cookie = "{name}={value}".format(**browser.get_cookies()[0])
    assert ask(port, "GET", "/", Cookie=cookie)[0] == 200
    press("Log out")
    assert browser.current_url == f"{url}/login"
    assert ask(port, "GET", "/", Cookie=cookie)[0] == 303


def test_the_login_holds_over_tls(own, certificate):
    gateway, port = start(own, tls=certificate)
    context = ssl.create_default_context(cafile=certificate["certificate"])

    def log_in(name, password):
        return ask(port, "POST", "/login", {"name": name, "password": password}, context)

    cookie = log_in(MARKUP, PASSWORD)[1]["Set-Cookie"]
    assert cookie.endswith("HttpOnly; SameSite=Strict; Secure")
    cookie = cookie.partition(";")[0]
    status, headers, page = ask(port, "GET", "/", None, context, Cookie=cookie)
    assert status == 200 and "no node to ask" in page and "secret-name" not in page
    assert "default-src 'none'" in headers["Content-Security-Policy"]
    for method in ("POST", "PUT", "DELETE"):
        assert ask(port, method, "/", None, context, Cookie=cookie)[0] == 405
    for forged in ("", cookie[:-1], cookie.partition("=")[0] + "="):
        status, _, page = ask(port, "GET", "/", None, context, Cookie=forged)
        assert (status, page) == (303, "")

    assert log_in(MARKUP, "x" * 5000)[0] == 413
    guesses = [("", ""), (MARKUP, ""), (PASSWORD, PASSWORD), ("admin", "admin"), (MARKUP, "x")]
    assert [log_in(*guess)[0] for guess in guesses] == [403] * 5
    assert log_in(MARKUP, PASSWORD)[0] == 429
    assert PASSWORD not in gateway.log()
    shown = output("archistar-proxy", "log", "show", "--config", gateway.folder / "config.toml")
    assert shown.count("ConsoleLogin") == 1


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"operators": {"ada": "short"}}, "at least 12 characters"),
        ({"metrics_token": ""}, "at least 12 characters"),
        ({"password": PASSWORD}, "unknown field `password`"),
    ],
)
def test_a_weak_or_mistaken_table_stops_the_start(own, settings, message):
    with pytest.raises(RuntimeError, match=message):
        start(own, **settings)


def test_the_metrics_parse_and_feed_the_rules(own):
    require("promtool")
    gateway, port = start(own, metrics_token=TOKEN)
    client(gateway.url, ALICE).get_object(Bucket="bulk", Key="secret-name")["Body"].read()
    assert custody(gateway, "audit") == 0
    own.stores[0].kill()
    erase = ["erase", "--config", gateway.folder / "config.toml", "bulk", "secret-name"]
    output("archistar-proxy", *erase, "--background")

    for path in ("/metrics", "/metrics/node"):
        assert ask(port, "GET", path, Authorization="Bearer wrong")[0] == 401
    page = ask(port, "GET", "/metrics", Authorization=f"Bearer {TOKEN}")[2]
    for sample in [
        'requests_total{operation="PutObject",status="200"} 1',
        "received_bytes_total 5000",
        "sent_bytes_total 5000",
        'store_up{store="dc-1"} 0',
        f"store_up{{store={json.dumps(MARKUP)}}} 1",
        "audit_ok 1",
    ]:
        assert f"archistar_gateway_{sample}\n" in page
    assert not any(name in page for name in ("alice", "bulk", "secret-name"))
    for name in re.findall(r"archistar_gateway_\w+", (ALERTS / "rules.yml").read_text()):
        assert re.search(f"^{name}[ {{]", page, re.MULTILINE), name

    # promtool reads the older text format, in which a counter's family is named with its _total.
    for counter in re.findall(r"# TYPE (\w+) counter", page):
        page = page.replace(f" {counter} ", f" {counter}_total ")
    subprocess.run(["promtool", "check", "metrics"], input=page, text=True, check=True)


def test_every_alert_rule_is_valid_and_has_a_passing_unit_test():
    require("promtool")
    rules, tests = ALERTS / "rules.yml", ALERTS / "tests.yml"
    output("promtool", "check", "rules", "--lint-fatal", rules)
    output("promtool", "test", "rules", tests)
    fired = set(re.findall(r"- alertname: (\w+)", tests.read_text()))
    assert fired == set(re.findall(r"- alert: (\w+)", rules.read_text()))
