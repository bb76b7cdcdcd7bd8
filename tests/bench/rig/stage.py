"""The server, and the proxies that are put before it."""

import tempfile
import time
import urllib.request
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from .machine import PATIENCE, Usage, free_port, listening, output
from .traffic import Caller, Shape, policy

BENCH = Path(__file__).resolve().parents[1]
ROOT = BENCH.parents[1]
TOOLS = ROOT / ".tools"

NGINX = """
daemon off; worker_processes auto; pid nginx.pid; error_log stderr;
events {{ worker_connections 4096; }}
http {{
    access_log off; keepalive_requests 100000000;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
    upstream server {{ server 127.0.0.1:{server}; keepalive 128; keepalive_requests 100000000; }}
    server {{
        listen 127.0.0.1:{port};
        location / {{
            proxy_pass http://server; proxy_http_version 1.1; proxy_set_header Connection "";
            proxy_buffers 64 8k; proxy_max_temp_file_size 0;
        }}
    }}
}}
"""
# One key sends all the load, which is far more than the defaults allow one principal.
QUOTAS = 'limits.rate = 1000000\nlimits.stored_per_day = "1024GiB"\n'


@dataclass(frozen=True)
class Door:
    """Somewhere to send the load, and the processes whose cost it is."""

    port: int
    path: str
    usage: Usage
    config: Path | None = None


class Stage(ExitStack):
    """The server and a scratch folder. All that is started on it ends with it."""

    def __init__(self, programs: Path, binary: Path, scratch: Path) -> None:
        super().__init__()
        self.programs = programs
        self.binary = binary
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory(dir=scratch)))
        self.folder.chmod(0o755)
        self.port = free_port()
        self.server = self.start([programs / "bench-server", str(self.port)], self.port)

    def calls_run(self) -> int:
        """By the server's own count."""
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(f"http://127.0.0.1:{self.port}/calls") as response:
            return int(response.read())

    def direct(self, shape: Shape) -> Door:
        return Door(self.port, shape.path, self.server)

    def nginx(self, shape: Shape) -> Door:
        port, folder = free_port(), self.subfolder()
        (folder / "nginx.conf").write_text(NGINX.format(server=self.port, port=port))
        command: list[str | Path] = [TOOLS / "bin/nginx", "-e", "stderr", "-p", folder]
        return Door(port, shape.path, self.start([*command, "-c", "nginx.conf"], port))

    def fastmcp(self, shape: Shape) -> Door:
        port, url = free_port(), f"http://127.0.0.1:{self.port}{shape.path}"
        python, script = TOOLS / "fastmcp/bin/python", BENCH / "fastmcp_proxy.py"
        return Door(port, "/proxy", self.start([python, script, url, str(port)], port))

    def lockgate(self, shape: Shape, settings: str = "", rules: str = "") -> Door:
        """In its default config, but for ports, keys, servers, `QUOTAS` and `settings`."""
        port, folder = free_port(), self.subfolder()
        listen = (
            f'listen = "127.0.0.1:{port}"\nadmin.listen = "127.0.0.1:{free_port()}"\n'
        )
        config = folder / "lockgate.toml"
        config.write_text(listen + QUOTAS + settings + shape.config(self.port))
        (folder / "policy.toml").write_text(rules or policy())
        usage = self.start([self.binary, "--config", config, "serve"], port)
        return Door(port, "/mcp", usage, config)

    def stored_key(self, gateway: Door) -> Caller:
        """An agent whose key is in the store."""
        assert gateway.config, "only Lockgate has keys"
        create = ["keys", "create", "stored", "--role", "agent"]
        return Caller(
            output(self.binary, "--config", gateway.config, *create, "--offline")
        )

    def reload(self, gateway: Door, text: str) -> None:
        """Returns once a gateway's first change of policy is in force."""
        assert gateway.config, "only Lockgate has a policy"
        gateway.config.with_name("policy.toml").write_text(text)
        log, deadline = self.log(gateway.port), time.monotonic() + PATIENCE
        while "reloaded policy=" not in log.read_text():
            if time.monotonic() > deadline:
                raise SystemExit(f"the policy was not reloaded:\n{log.read_text()}")
            time.sleep(0.1)

    def start(self, command: list[str | Path], port: int) -> Usage:
        return self.enter_context(listening(command, port, self.log(port)))

    def log(self, port: int) -> Path:
        return self.folder / f"{port}.log"

    def subfolder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.folder))
