// Runs DBOS workflows of three steps in a closed loop, and prints what bench/load.c prints.
// Usage: node workflows.js CLIENTS SECONDS, with the database's URL in $DATABASE.
import process from "node:process";
import { performance } from "node:perf_hooks";
import { DBOS } from "@dbos-inc/dbos-sdk";

const WARM_UP_SECONDS = 2;
const [clients, seconds] = process.argv.slice(2).map(Number);

const order = DBOS.registerWorkflow(async () => {
  let done = 0;
  for (const name of ["reserve", "charge", "ship"]) {
    done += await DBOS.runStep(async () => 1, { name });
  }
  return done;
}, { name: "order" });

/**
 * @param {number} duration In seconds.
 * @returns {Promise<{seconds: number, latencies: number[]}>}
 */
async function drive(duration) {
  /** @type {number[]} */
  const latencies = [];
  const now = () => performance.now() / 1000;
  const start = now();
  await Promise.all(Array.from({ length: clients }, async () => {
    for (let began = now(); began < start + duration; began = now()) {
      if (await order() !== 3) throw new Error("a workflow missed a step");
      latencies.push(now() - began);
    }
  }));
  return { seconds: now() - start, latencies };
}

DBOS.setConfig({
  name: "bench",
  systemDatabaseUrl: process.env.DATABASE,
  systemDatabasePoolSize: Math.max(clients, 10),
  runAdminServer: false,
  enableOTLP: false,
  logLevel: "error",
});
await DBOS.launch();
const warm = await drive(WARM_UP_SECONDS);
const timed = await drive(seconds);
await DBOS.shutdown();
process.stdout.write(JSON.stringify({ ...timed, untimed: warm.latencies.length }) + "\n");
