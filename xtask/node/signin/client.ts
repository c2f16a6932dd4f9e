// Signs in with the official TypeScript SDK, which is given only a server's URL and a client id.
//
// Usage: node client.ts ISSUER BY_SCOPES BY_ROLES OTHER_AUDIENCE; the last three are URLs of /mcp.

import assert from "node:assert/strict";

import { type OAuthClientProvider, UnauthorizedError } from "@modelcontextprotocol/sdk/client/auth.js";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import type { OAuthTokens } from "@modelcontextprotocol/sdk/shared/auth.js";

const [issuer, byScopes, byRoles, otherAudience] = process.argv.slice(2);
assert(issuer && byScopes && byRoles && otherAudience, "give four URLs");
const CALLBACK = `${issuer}/callback`;
const READ = { name: "list_open_incidents" };
const SCAN = { name: "show_scope_policy" };

/** What an assistant keeps for one server. */
class Account implements OAuthClientProvider {
  readonly redirectUrl = CALLBACK;
  readonly clientMetadata = { redirect_uris: [CALLBACK] };
  readonly server: URL;
  saved: OAuthTokens | undefined;
  verifier = "";
  authorization: URL | undefined;

  constructor(server: string) {
    this.server = new URL(server);
  }

  clientInformation = () => ({ client_id: "assistant" });
  tokens = () => this.saved;
  saveTokens = (tokens: OAuthTokens) => void (this.saved = tokens);
  codeVerifier = () => this.verifier;
  saveCodeVerifier = (verifier: string) => void (this.verifier = verifier);
  redirectToAuthorization = (url: URL) => void (this.authorization = url);
  transport = () => new StreamableHTTPClientTransport(this.server, { authProvider: this });

  /** Requires that the SDK has sent the user to ask for `scope`, and takes the user there. */
  async authorize(scope: string, declined = ""): Promise<void> {
    assert(this.authorization);
    const asked = ["scope", "resource", "code_challenge_method"].map((name) =>
      this.authorization?.searchParams.get(name),
    );
    assert.deepEqual(asked, [scope, this.server.href, "S256"]);
    await this.transport().finishAuth(await browse(this.authorization, declined));
  }

  async signIn(scope: string, declined = ""): Promise<Client> {
    const client = () => new Client({ name: "typescript-sdk", version: "1" });
    await assert.rejects(client().connect(this.transport()), UnauthorizedError);
    await this.authorize(scope, declined);
    const signedIn = client();
    await signedIn.connect(this.transport());
    return signedIn;
  }
}

/** Follows the provider's redirects as a browser does, and gives the authorization code. */
async function browse(start: URL, declined: string): Promise<string> {
  const cookies: string[] = [];
  let url = start;
  while (!url.href.startsWith(CALLBACK)) {
    assert.equal(url.origin, issuer);
    const headers = { cookie: cookies.join("; "), "x-decline": declined };
    const response = await fetch(url, { headers, redirect: "manual" });
    cookies.unshift(...response.headers.getSetCookie().map((cookie) => cookie.replace(/;.*/, "")));
    url = new URL(response.headers.get("location") ?? assert.fail(await response.text()), url);
  }
  return url.searchParams.get("code") ?? assert.fail(url.search);
}

const account = new Account(byScopes);
const client = await account.signIn("api://soc/read api://soc/scan api://soc/respond", "api://soc/scan");
assert.equal((await client.callTool(READ)).isError, false);
console.log("From the 401 to a tool's answer, by an authorization code with PKCE and an ES512 token");

await assert.rejects(client.callTool(SCAN), UnauthorizedError);
await account.authorize("api://soc/read api://soc/scan api://soc/respond");
for (const call of [SCAN, READ]) assert.equal((await client.callTool(call)).isError, false);
console.log("From a 403 to a wider token, which keeps the scopes of the first");

const refused = await fetch(otherAudience, {
  method: "POST",
  headers: { authorization: `Bearer ${account.saved?.access_token ?? assert.fail()}` },
});
assert.equal(refused.status, 401);
assert.match(refused.headers.get("www-authenticate") ?? "", /error="invalid_token"/);
console.log("A server with another audience refuses that token");

const reader = await new Account(byRoles).signIn("api://soc/access");
assert.equal((await reader.callTool(READ)).isError, false);
assert.match(JSON.stringify((await reader.callTool(SCAN)).content), /forbidden/);
console.log("A role in a nested claim gives its tools and no others");

await Promise.all([client.close(), reader.close()]);
