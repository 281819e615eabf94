// Takes a job. If the worker dies between the two commands, the job is in no list.
import { Redis } from "ioredis";

const server = new Redis(String(process.env.REDIS_URL));
const job = await server.lpop("waiting");
if (job !== null) await server.rpush("active", job);
await server.quit();
