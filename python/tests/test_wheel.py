import re
import subprocess
import sys
from importlib import metadata
from pathlib import Path

# The server is this test's own. It has no model, which is enough to load the HTTP plug-in.
AFTER_A_URL_RUN = """
import ctypes, socket, sys, threading
import retrodict

server = socket.create_server(("127.0.0.1", 0))

def refuse():
    while True:
        with server.accept()[0] as connection:
            connection.recv(65536)
            connection.sendall(b"HTTP/1.1 404 Not Found\\r\\nContent-Length: 0\\r\\n\\r\\n")

threading.Thread(target=refuse, daemon=True).start()
url = f"http://127.0.0.1:{server.getsockname()[1]}"
try:
    retrodict.run({
        "data": {"y": 1},
        "simulator": {"url": url, "inputs": ["a"], "outputs": {"mu": 1}},
        "likelihood": {"y": "normal(mu, 1)"},
        "prior": {"a": "normal(0, 1)"},
    })
except (RuntimeError, retrodict.InputError):
    pass
assert "http.so" in open("/proc/self/maps").read()
assert not hasattr(ctypes.CDLL(None), "EVP_DigestInit")
import hashlib
assert hashlib.sha256(b"abc").hexdigest().startswith("ba7816bf")
"""


def test_the_bundled_openssl_stays_out_of_the_global_scope():
    subprocess.run([sys.executable, "-c", AFTER_A_URL_RUN], check=True, timeout=120)


def test_each_bundled_library_has_its_licence():
    files = metadata.files("retrodict")
    texts = {file.stem: file.read_text() for file in files if file.parent.name == "third-party"}
    bundled = [file.name for file in files if file.parent.name == "retrodict.libs"]
    assert bundled
    for library in bundled:
        stem = re.match(r"libicu|lib[a-z]+", library.replace("libcrypto", "libssl"))[0][:9]
        assert any(package.startswith(stem) for package in texts), library
    assert {"libeigen3-dev", "nanobind", "robin-map", "Apache-2.0"} <= set(texts)
    assert all(len(text) > 200 for text in texts.values())


def test_a_petab_problem_runs_with_the_bundled_readers(docs):
    import retrodict

    yaml = docs.parent / "examples/petab/receptor.yaml"
    from_file = retrodict.run(yaml, method="mle")
    from_tables = retrodict.run({"petab": {"file": str(yaml)}}, method="mle")
    assert from_file.reliable
    assert from_file.summary["candidates"] == from_tables.summary["candidates"]
    assert "retrodict.libs/libsbml" in Path("/proc/self/maps").read_text()
