// A BullMQ queue with several workers, and jobs that are delayed, urgent, duplicated, retried and nested.
import { FlowProducer, Queue, QueueEvents, Worker } from "bullmq";

const connection = { host: process.env.REDIS_HOST, port: Number(process.env.REDIS_PORT) };
const jobCount = Number(process.argv[2]);

const queue = new Queue("orders", { connection });
queue.setMaxListeners(0);
const events = new QueueEvents("orders", { connection });
const flows = new FlowProducer({ connection });
await events.waitUntilReady();

// One job waits before any worker starts.
const jobs = [await queue.add("plain", { number: 0 })];
await jobs[0].log("queued");
await queue.getJobLogs(String(jobs[0].id));

/** @param {import("bullmq").Job} job */
async function handle(job) {
  await job.updateProgress(50);
  if (job.name === "flaky" && job.attemptsMade === 0) throw new Error("try again");
  await job.log("done");
  return job.data.number * 2;
}
const workers = [1, 2, 3].map(() => new Worker("orders", handle, { connection, concurrency: 2 }));

const kinds = [
  { name: "plain", options: {} },
  { name: "late", options: { delay: 30 } },
  { name: "urgent", options: { priority: 2 } },
  { name: "flaky", options: { attempts: 2, backoff: 10 } },
  { name: "once", options: { deduplication: { id: "same", ttl: 20 } } },
];
for (let number = 0; number < jobCount; number++) {
  const { name, options } = kinds[number % kinds.length];
  jobs.push(await queue.add(name, { number }, options));
}
jobs.push(...(await queue.addBulk([1, 2, 3].map((number) => ({ name: "plain", data: { number } })))));
const children = [1, 2].map((number) => ({ name: "child", queueName: "orders", data: { number } }));
jobs.push((await flows.add({ name: "parent", queueName: "orders", data: { number: 0 }, children })).job);

await Promise.all(jobs.map((job) => job.waitUntilFinished(events, 20_000)));
for (const job of jobs) await queue.getJobLogs(String(job.id));
await queue.getJobCounts();
await queue.getCompleted();
await queue.clean(0, 5, "completed");
await Promise.all([...workers, flows, events, queue].map((each) => each.close()));
