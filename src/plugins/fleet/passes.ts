import type { Storage } from "../../sdk/plugin.ts";
import { shortId } from "../../store/ids.ts";

/** A pass is the id of a thread or a terminal member, and its signature. So any Hearth can make one, with no server. */
export class Passes {
  private secret?: string;

  constructor(private readonly storage: Storage) {}

  async of(id: string): Promise<string> {
    this.secret ??= await this.storage.update<string>("secret", (secret) => secret ?? shortId(52));
    return `${id}.${new Bun.CryptoHasher("sha256", this.secret).update(id).digest("hex").slice(0, 32)}`;
  }

  /** Undefined for a wrong one. */
  async bearer(pass: string): Promise<string | undefined> {
    const [id = ""] = pass.split(".");
    // As hashes, so that the time of the comparison says nothing of the signature.
    return Bun.SHA256.hash(pass, "hex") === Bun.SHA256.hash(await this.of(id), "hex") ? id : undefined;
  }
}
