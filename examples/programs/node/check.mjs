// Fails if a job has vanished.
import { Redis } from "ioredis";

const server = new Redis(String(process.env.REDIS_URL));
const count = (await server.llen("waiting")) + (await server.llen("active"));
await server.quit();
if (count !== 2) {
  console.error(`${count} of 2 jobs are left`);
  process.exitCode = 1;
}
