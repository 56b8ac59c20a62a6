/** The message that starts or resumes a goal when the user gives no other. The goal knows it from the user's own. */
export const goalMessage = (objective: string): string => `Goal: ${objective.trim()}`;
