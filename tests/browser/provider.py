"""Runs oidc-provider-mock, fitted to the Authlib that the product's own sign-in uses."""

import runpy
import time

from authlib.oauth2.rfc6749.requests import OAuth2Request
from oidc_provider_mock._app import OpenIDCode


def setting(name):
    return lambda self, client: self.get_jwt_config(None)[name]


for name in ("redirect_uri", "data"):
    setattr(OAuth2Request, name, property(lambda self, name=name: getattr(self.payload, name)))
OpenIDCode.resolve_client_private_key = setting("key")
OpenIDCode.get_client_algorithm = setting("alg")
OpenIDCode.get_client_claims = lambda self, client: {
    "iss": setting("iss")(self, client),
    "exp": int(time.time()) + 3600,
}

if __name__ == "__main__":
    runpy.run_module("oidc_provider_mock", run_name="__main__")
