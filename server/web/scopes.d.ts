// What the worker and the worklet have, and TypeScript's DOM library does not.

interface RTCTransformEvent extends Event {
  transformer: { readable: ReadableStream; writable: WritableStream; options: unknown };
}

declare class AudioWorkletProcessor {
  readonly port: MessagePort;
}

declare function registerProcessor(name: string, processor: new (options: any) => AudioWorkletProcessor): void;
declare const currentTime: number;
declare const sampleRate: number;
