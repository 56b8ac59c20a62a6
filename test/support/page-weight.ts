import type { Page } from "playwright-core";

export const FIRST_PAGE_BYTES = 100_000;

/** Loads a signed-in page anew, and adds up the bodies, as they travel, of all that it fetches until Home has settled. */
export async function firstPageBytes(page: Page): Promise<number> {
  await page.reload({ waitUntil: "networkidle" });
  await page.getByRole("main").getByRole("heading", { level: 1 }).waitFor();
  const urls = await page.evaluate<string[]>(
    "[location.href, ...performance.getEntriesByType('resource').map(({ name }) => name)]",
  );
  const sizes = [...new Set(urls)].map(
    async (url) =>
      (await (await fetch(url, { headers: { "accept-encoding": "gzip" }, decompress: false })).bytes()).length,
  );
  return (await Promise.all(sizes)).reduce((total, size) => total + size, 0);
}
