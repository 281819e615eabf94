// Takes a job in one command, so that it is always in one of the lists.
import { Redis } from "ioredis";

const server = new Redis(String(process.env.REDIS_URL));
await server.lmove("waiting", "active", "LEFT", "RIGHT");
await server.quit();
