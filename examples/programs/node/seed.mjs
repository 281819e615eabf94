// Queues two jobs.
import { Redis } from "ioredis";

const server = new Redis(String(process.env.REDIS_URL));
await server.rpush("waiting", "a", "b");
await server.quit();
