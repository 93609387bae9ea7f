import { SteerbeamError } from "@steerbeam/metrics";

const REASONS: Readonly<Record<string, string>> = {
  ENOENT: "there is no such file or folder. Check the path",
  ENOTDIR: "a part of the path is not a folder. Check the path",
  EISDIR: "it is a folder. Name a file",
  EACCES: "permission is denied. Check the permissions, or use another path",
  ENOSPC: "the disk is full. Free some space",
  EDQUOT: "the disk quota is used up. Free some space",
  EFBIG: "it has reached the largest size that a file may have here. Raise that limit",
};

/** Words a failure of the file system for the user. */
export function fileError(action: "read" | "write", path: string, cause: unknown): SteerbeamError {
  const { code = "", message } = cause as NodeJS.ErrnoException;
  return new SteerbeamError(
    action === "read" ? "INPUT_NOT_READABLE" : "OUTPUT_NOT_WRITABLE",
    `Cannot ${action} ${path}: ${REASONS[code] ?? message}.`,
    { cause },
  );
}
