export const folderName = (path: string): string => path.split("/").findLast(Boolean) ?? "/";
