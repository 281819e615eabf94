// Five classic races in ioredis, with default client settings: races.mjs CASE setup|broken|fixed|check.
import assert from "node:assert";
import { randomUUID } from "node:crypto";
import { Redis } from "ioredis";

const server = new Redis(String(process.env.REDIS_URL));
const [name, role] = process.argv.slice(2);

/** @param {string} key */
async function buyWatching(key) {
  for (;;) {
    await server.watch(key);
    const left = Number(await server.get("stock"));
    if (left <= 0 || (await server.multi().set("stock", left - 1).incr("sold").exec())) return;
  }
}

async function stock() {
  if (role === "setup") return server.set("stock", 2);
  if (role === "check") return assert.equal(Number(await server.get("stock")) + Number(await server.get("sold")), 2);
  if (role === "fixed" || name === "wrong-watch") return buyWatching(role === "fixed" ? "stock" : "stocks");
  const left = Number(await server.get("stock"));
  if (left <= 0) return;
  await server.set("stock", left - 1);
  await server.incr("sold");
}

async function lock() {
  if (role === "setup" || role === "check") return assert(!(await server.exists("lock")));
  const token = randomUUID();
  if (!(await server.set("lock", token, "PX", 30_000, "NX"))) return;
  const release = "if redis.call('GET', KEYS[1]) == ARGV[1] then return redis.call('GETDEL', KEYS[1]) end";
  let removed = null;
  if (role === "fixed") removed = await server.eval(release, 1, "lock", token);
  else if ((await server.get("lock")) === token) removed = await server.getdel("lock");
  assert(removed === null || removed === token, "released another client's lock");
}

async function lostJob() {
  if (role === "setup") return server.rpush("waiting", "a", "b");
  if (role === "check") return assert.equal((await server.llen("waiting")) + (await server.llen("active")), 2);
  if (role === "fixed") return server.lmove("waiting", "active", "LEFT", "RIGHT");
  const job = await server.lpop("waiting");
  if (job !== null) await server.rpush("active", job);
}

async function retry() {
  if (role === "broken") return server.incr("count");
  if (role !== "fixed") return assert(Number(await server.get("count")) <= 3);
  const once = "if redis.call('SADD', KEYS[2], ARGV[1]) == 1 then redis.call('INCR', KEYS[1]) end";
  return server.eval(once, 2, "count", "applied", String(process.env.REDLIN_CLIENT));
}

/** @type {Record<string, () => Promise<unknown>>} */
const cases = { "check-then-set": stock, "wrong-watch": stock, lock, "lost-job": lostJob, retry };
await cases[name]();
await server.quit();
