/** Waits for a task for a limited time. The task itself goes on. */
export function within<Result>(ms: number, what: string, task: Promise<Result>): Promise<Result> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => reject(new Error(`${what} is taking over ${ms / 1000} s.`)), ms);
    task.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}
