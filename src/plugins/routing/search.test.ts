import { expect, test } from "bun:test";
import { search } from "./search.ts";

const path = (steps: string, value: number) => ({ steps: steps.split(" "), value });
const even = () => 1;

test("a first step is worth its best continuation, not the average of them", () => {
  const [best] = search([path("read edit", 1), path("read bash", -1), path("search", 0.4)], even);
  expect(best.name).toBe("read");
  expect(best.value).toBeGreaterThan(0.7);
});

test("between paths that end alike, the prior decides, and then the length", () => {
  const paths = [path("read edit finish", 0.8), path("edit", 0.8)];
  expect(search(paths, (name) => (name === "read" ? 0.9 : 0.1))[0].name).toBe("read");
  const [best, other] = search(paths, even);
  expect([best.name, best.share + other.share]).toEqual(["edit", 1]);
  expect(best.share).toBeLessThan(0.85);
});
