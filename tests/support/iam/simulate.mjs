// Reads one batch of requests a line, and writes one line with the simulator's verdicts.
import { createInterface } from "node:readline";
import { runSimulation, runUnsafeSimulation } from "@cloud-copilot/iam-simulate";

async function verdict(simulation) {
  // The checked simulation drops the namespacePath key and refuses a global model's ARN.
  // The unchecked one cannot take a resource policy.
  if (!simulation.resourcePolicy) {
    return runUnsafeSimulation(simulation, {});
  }
  const result = await runSimulation(simulation, {});
  return result.overallResult ?? JSON.stringify([simulation.request, result.errors]);
}

// Most tests make the same calls under the same policies, each in an account of its own.
const known = new Map();

function remembered(simulation) {
  const key = JSON.stringify(simulation).replaceAll(simulation.request.resource.accountId, "<account>");
  if (!known.has(key)) known.set(key, verdict(simulation));
  return known.get(key);
}

for await (const line of createInterface({ input: process.stdin })) {
  const { identity, resource, requests } = JSON.parse(line);
  const verdicts = requests.map(({ role, guard, request }) =>
    remembered({
      request,
      identityPolicies: identity[role] ? [{ name: role, policy: identity[role] }] : [],
      resourcePolicy: resource[guard],
      serviceControlPolicies: [],
      resourceControlPolicies: [],
    }),
  );
  console.log(JSON.stringify(await Promise.all(verdicts)));
}
