import type { Page } from "playwright-core";
import { inspect, SIZES } from "./browser.ts";

export const manageLink = (section: string, cwd: string) => `#/manage/${section}?${new URLSearchParams({ cwd })}`;

/** Short ways to what Manage shows. */
export function managing(page: Page) {
  const dialog = page.getByRole("dialog");
  return {
    dialog,
    press: (name: string) => page.getByRole("button", { name, exact: true }).last().click(),
    sees: (text: string | RegExp) => page.getByText(text).filter({ visible: true }).first().waitFor(),
    item: (text: string) => page.locator(".manage-item", { hasText: text }),
    async fill(fields: Record<string, string>) {
      for (const [label, value] of Object.entries(fields)) await dialog.getByLabel(label).first().fill(value);
    },
    /** By the list, which a phone has to go back to. */
    async visit(title: string) {
      const back = page.getByRole("link", { name: "Back to Manage" });
      if (await back.isVisible()) await back.click();
      await page
        .getByRole("navigation", { name: "Manage" })
        .getByRole("link", { name: new RegExp(`^${title}`) })
        .click();
      await page.getByRole("heading", { level: 1, name: title }).waitFor();
    },
    /** Inspects the view at both sizes. */
    async look(name: string) {
      const own = page.viewportSize();
      for (const dismiss of await page.locator(".toast button").elementHandles()) await dismiss.dispatchEvent("click");
      for (const { viewport } of Object.values(SIZES)) {
        await page.setViewportSize(viewport);
        await inspect(page, `manage-${name}`);
        const wider =
          "[...document.querySelectorAll('.body, .dialog-body')].some((box) => box.scrollWidth > box.clientWidth)";
        if (await page.evaluate(wider)) throw new Error(`${name} scrolls sideways at ${viewport.width} px.`);
      }
      if (own) await page.setViewportSize(own);
    },
  };
}
