// BullMQ workers that may be killed: bullmq_workers.mjs setup|work|check. No job may get lost.
import assert from "node:assert";
import { Queue, Worker } from "bullmq";

const connection = { host: process.env.REDIS_HOST, port: Number(process.env.REDIS_PORT) };
const role = process.argv[2];
const jobCount = 4;
const queue = new Queue("orders", { connection });

if (role === "setup") {
  for (let number = 0; number < jobCount; number++) await queue.add("order", { number });
} else {
  // The check works too, so that it takes over the jobs of a worker that was killed.
  const worker = new Worker("orders", async (job) => job.data.number * 2, {
    connection,
    lockDuration: 1000,
    stalledInterval: 200,
    maxStalledCount: 100,
  });
  worker.on("error", (error) => console.error(error.message));
  const states = /** @type {const} */ (["wait", "active"]);
  while ((await queue.getJobCountByTypes(...states)) > 0) await new Promise((resolve) => setTimeout(resolve, 50));
  await worker.close();
}
if (role === "check") {
  const results = (await queue.getCompleted()).map((job) => job.returnvalue).sort();
  assert.deepEqual(results, [0, 2, 4, 6]);
}
await queue.close();
