// Several connections share the limits of rate-limiter-flexible, whose windows end while they run.
import { setTimeout } from "node:timers/promises";

import { Redis } from "ioredis";
import { RateLimiterRedis, RateLimiterRes } from "rate-limiter-flexible";

const requestCount = Number(process.argv[2]);

/** @param {number} worker */
async function serve(worker) {
  const storeClient = new Redis(String(process.env.REDIS_URL));
  const limiter = new RateLimiterRedis({ storeClient, points: 20, duration: 1, blockDuration: 1 });
  for (let request = 0; request < requestCount; request++) {
    const user = `user-${(request + worker) % 3}`;
    await limiter.consume(user).catch((refusal) => {
      if (!(refusal instanceof RateLimiterRes)) throw refusal;
    });
    if (request % 5 === 0) await limiter.reward(user, 2);
    if (request % 7 === 0) await limiter.get(user);
    if (request % 31 === 30) await limiter.delete(user);
    await setTimeout(1200 / requestCount);
  }
  await storeClient.quit();
}

await Promise.all([0, 1, 2, 3].map(serve));
