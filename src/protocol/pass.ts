/** The variable in which a member of the fleet, and all that it runs, has its pass. */
export const PASS_VARIABLE = "HEARTH_MEMBER";

/** Without one, whoever has this environment is the user. */
export const passIn = (env: Record<string, string | undefined>): string | undefined => env[PASS_VARIABLE] || undefined;
