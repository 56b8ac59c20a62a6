/** The code is in the fragment, which a browser sends to no server or proxy. */
export const signInLink = (base: string, code: string): string => `${base.replace(/\/*$/, "")}/#/?code=${code}`;

export const HOW_TO_PUBLISH = {
  why: "There is no QR code for a phone, as the server has no public URL.",
  commands: ["hearth web --tailscale", "hearth web --public-url https://YOUR-PROXY"],
};
