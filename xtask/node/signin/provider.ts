// An identity provider on loopback: oidc-provider, with one public client and one user.
//
// Its access tokens are signed with ES512. They name scopes as Entra ID does, shorter than they
// were asked for, and hold roles as Keycloak does. It logs its `url` on stderr.

import { generateKeyPairSync, randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";

import Provider from "oidc-provider";

const APPLICATION = "api://soc/";
const SCOPES = ["read", "scan", "respond", "approve", "access"].map((name) => APPLICATION + name);
const LIFETIME_SECONDS = 120;

const server = createServer().listen(0, "127.0.0.1");
await once(server, "listening");
const url = `http://127.0.0.1:${String((server.address() as AddressInfo).port)}`;

const key = generateKeyPairSync("ec", { namedCurve: "P-521" }).privateKey.export({ format: "jwk" });
const provider = new Provider(url, {
  clients: [
    {
      client_id: "assistant",
      token_endpoint_auth_method: "none",
      id_token_signed_response_alg: "ES512",
      redirect_uris: [`${url}/callback`],
    },
  ],
  jwks: { keys: [{ ...key, alg: "ES512" }] },
  enabledJWA: { idTokenSigningAlgValues: ["ES512"] },
  cookies: { keys: [randomUUID()] },
  pkce: { required: () => true },
  ttl: {
    AccessToken: LIFETIME_SECONDS,
    Grant: LIFETIME_SECONDS,
    Interaction: LIFETIME_SECONDS,
    Session: LIFETIME_SECONDS,
  },
  findAccount: (_, accountId) => ({ accountId, claims: () => ({ sub: accountId }) }),
  features: {
    devInteractions: { enabled: false },
    resourceIndicators: {
      enabled: true,
      getResourceServerInfo: () => ({
        scope: SCOPES.join(" "),
        audience: "soc-application-id",
        accessTokenFormat: "jwt",
        jwt: { sign: { alg: "ES512" } },
      }),
    },
  },
  formats: {
    customizers: {
      jwt: (_context, _token, jwt) => {
        jwt.payload.scp = String(jwt.payload.scope).replaceAll(APPLICATION, "");
        jwt.payload.scope = undefined;
        jwt.payload.resource_access = { "soc.example.com": { roles: ["read"] } };
      },
    },
  },
});

/** The user logs in, and consents to all that is asked for but the scope in `X-Decline`. */
async function interact(request: IncomingMessage, response: ServerResponse): Promise<void> {
  const { params } = await provider.interactionDetails(request, response);
  const grant = new provider.Grant({ accountId: "ann", clientId: String(params.client_id) });
  for (const scope of String(params.scope).split(" ")) {
    if (scope === request.headers["x-decline"]) grant.rejectResourceScope(String(params.resource), scope);
    else grant.addResourceScope(String(params.resource), scope);
  }
  const consent = { grantId: await grant.save() };
  await provider.interactionFinished(request, response, { login: { accountId: "ann" }, consent });
}

const protocol = provider.callback();
server.on("request", (request, response) => {
  void (request.url?.startsWith("/interaction/") ? interact : protocol)(request, response);
});
setTimeout(() => process.exit(1), LIFETIME_SECONDS * 1000);
console.error(JSON.stringify({ url }));
