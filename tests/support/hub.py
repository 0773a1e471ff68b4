"""A real JupyterHub and its proxy. Its users share one Unix account and one home folder."""

import json
import secrets
import subprocess
import sys
from contextlib import suppress
from typing import NamedTuple

import httpx

from . import ROOT, until
from .lab import LAB_OPTIONS, as_flags, lab_environment
from .services import free_port

PROXY = ROOT / "node_modules" / ".bin" / "configurable-http-proxy"
ADMIN, GUEST = "admin-user", "guest-user"  # Neither has a server.
# That spawner would set USER to the hub's name, which is what the package must find for itself.
_CONFIG = """
import json, os
from jupyterhub.spawner import SimpleLocalProcessSpawner

class OneAccount(SimpleLocalProcessSpawner):
    def user_env(self, env):
        return {**super().user_env(env), "USER": "jovyan", "LOGNAME": "jovyan"}

c.JupyterHub.spawner_class = OneAccount
with open("options.json") as options:
    for name, value in json.load(options).items():
        section, trait = name.split(".")
        c[section][trait] = value
"""


class UserServer(NamedTuple):
    """As much of `lab.Server` as a `Tab` needs. The token is the user's own."""

    url: str
    token: str


class Hub:
    def __init__(self, folder, users):
        assert PROXY.exists(), "The proxy is not installed. Run scripts/test-js, which installs it."
        self.home, self.log, self._folder = folder / "home", folder / "hub.log", folder
        self.home.mkdir()
        self.password, self._token = secrets.token_hex(16), secrets.token_hex(16)
        self._users, self._processes = users, []
        self._ports = {name: free_port() for name in ("public", "proxy", "hub")}
        self.url = f"http://127.0.0.1:{self._ports['public']}/"
        self.env = lab_environment(folder)

    def start(self):
        """The proxy is started here, since the hub would give it only ten seconds."""
        addresses = ["--ip=127.0.0.1", "--api-ip=127.0.0.1"]
        ports = [f"--port={self._ports['public']}", f"--api-port={self._ports['proxy']}"]
        self._run(PROXY, *addresses, *ports)
        until(lambda: self._answers(f"{self.url}_chp_healthz"))
        (self._folder / "options.json").write_text(json.dumps(self._options()))
        (self._folder / "jupyterhub_config.py").write_text(_CONFIG)
        self._run(sys.executable, "-m", "jupyterhub")
        until(lambda: self._answers(f"{self.url}hub/health"), 120)
        for user in self._users:
            self.api("POST", f"users/{user}/server")
        until(lambda: all(map(self._is_ready, self._users)), 180)

    def _options(self):
        scopes = ["admin:users", "admin:servers", "tokens", "shares", "access:servers"]
        return {
            "JupyterHub.bind_url": self.url,
            "JupyterHub.public_url": self.url,
            "JupyterHub.hub_bind_url": f"http://127.0.0.1:{self._ports['hub']}",
            "JupyterHub.tornado_settings": {"slow_spawn_timeout": 0},
            "JupyterHub.services": [{"name": "tests", "api_token": self._token}],
            "JupyterHub.load_roles": [{"name": "tests", "scopes": scopes, "services": ["tests"]}],
            "JupyterHub.authenticator_class": "shared-password",
            "SharedPasswordAuthenticator.user_password": self.password,
            "SharedPasswordAuthenticator.admin_password": self.password * 2,
            "Authenticator.allowed_users": [*self._users, GUEST],
            "Authenticator.admin_users": [ADMIN],
            "ConfigurableHTTPProxy.should_start": False,
            "ConfigurableHTTPProxy.api_url": f"http://127.0.0.1:{self._ports['proxy']}",
            "SimpleLocalProcessSpawner.home_dir_template": str(self.home),
            "Spawner.cmd": [sys.executable, "-m", "jupyterhub.singleuser"],
            "Spawner.args": as_flags(LAB_OPTIONS),
            "Spawner.env_keep": list(self.env),
            "Spawner.http_timeout": 180,
        }

    def _run(self, *command):
        env = {**self.env, "CONFIGPROXY_AUTH_TOKEN": self._token[::-1]}
        with self.log.open("a") as log:
            started = subprocess.Popen(command, cwd=self._folder, env=env, stdout=log, stderr=log)
        self._processes.append(started)

    def _answers(self, url):
        assert all(process.poll() is None for process in self._processes), self.log.read_text()
        with suppress(httpx.TransportError):
            return httpx.get(url, timeout=60).is_success

    def _is_ready(self, user):
        servers = self.api("GET", f"users/{user}")["servers"]
        assert servers, self.log.read_text()
        return servers[""]["ready"]

    def api(self, method, path, **body):
        headers = {"Authorization": f"token {self._token}"}
        url = f"{self.url}hub/api/{path}"
        response = httpx.request(method, url, headers=headers, json=body or None, timeout=60)
        return json.loads(response.raise_for_status().text or "null")

    def token_of(self, user):
        return self.api("POST", f"users/{user}/tokens")["token"]

    def server_of(self, user):
        return UserServer(f"{self.url}user/{user}/", self.token_of(user))

    def log_in(self, page, user):
        """Fill in the login form that the page is showing."""
        page.get_by_label("Username").fill(user)
        page.get_by_label("Password").fill(self.password * (2 if user == ADMIN else 1))
        page.get_by_label("Password").press("Enter")
        page.wait_for_url(lambda url: "/hub/login" not in url)

    def close(self):
        """The hub goes first, and stops its users' servers."""
        for process in reversed(self._processes):
            process.terminate()
            process.wait(120)
