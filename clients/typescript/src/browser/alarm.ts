/** Lets a loop sleep until a time, or until there is work. A ring between two sleeps ends the second at once. */
export class Alarm {
  #rung = false;
  #wake = () => {};

  ring(): void {
    this.#rung = true;
    this.#wake();
  }

  /** Sleeps for some milliseconds, or with none until a ring. */
  async sleep(ms?: number): Promise<void> {
    if (!this.#rung) {
      let timer: ReturnType<typeof setTimeout> | undefined;
      await new Promise<void>((resolve) => {
        this.#wake = resolve;
        if (ms !== undefined) timer = setTimeout(resolve, ms);
      });
      clearTimeout(timer);
    }
    this.#rung = false;
  }
}

/** Returns how many milliseconds to wait after some failures in a row. It varies, so that pages do not return together. */
export function backoff(failures: number, most: number): number {
  return Math.min(500 * 2 ** failures, most) * (1 - Math.random() / 2);
}
