import { createHash } from "node:crypto";
import { types } from "node:util";
import { Refusal } from "./refusal";

type Parts = readonly (readonly [step: string, value: unknown])[];

const binaryTypes = [
  Buffer, Uint8Array, Int8Array, Uint8ClampedArray, Uint16Array, Int16Array, Uint32Array, Int32Array, Float32Array,
  Float64Array, BigInt64Array, BigUint64Array,
];
const binaries = new Set<unknown>(binaryTypes.map((type) => type.prototype as unknown));
const containers = new Set<unknown>([Object, Array, Date, RegExp, Map, Set].map((type) => type.prototype as unknown));

/** What keeps `value` itself, its parts aside, from being copied unchanged. */
function flaw(value: unknown): string | undefined {
  if (typeof value === "function" || typeof value === "symbol") return `a ${typeof value}`;
  if (typeof value !== "object" || value === null) return undefined;
  if (types.isProxy(value)) return "a Proxy";
  const prototype = Object.getPrototypeOf(value) as { constructor?: { name: string } } | null;
  if (binaries.has(prototype)) return undefined;
  if (prototype === null) return "an object without a prototype";
  if (!containers.has(prototype)) {
    const lazy = "then" in value || "execute" in value || Symbol.asyncIterator in value;
    const kind = `an instance of ${prototype.constructor?.name ?? "a class"}`;
    return lazy ? `${kind}, whose result has not been awaited` : kind;
  }
  const hasProperties = prototype === Object.prototype || Array.isArray(value);
  for (const key of Reflect.ownKeys(value)) {
    if (Array.isArray(value) ? key === "length" : types.isRegExp(value) && key === "lastIndex") continue;
    const property = Object.getOwnPropertyDescriptor(value, key);
    if (!hasProperties || typeof key === "symbol" || !property?.enumerable || !("value" in property)) {
      return "an object with a getter or a hidden property";
    }
  }
  return undefined;
}

function partsOf(value: object): Parts {
  if (ArrayBuffer.isView(value)) return [];
  if (types.isMap(value)) return [...value].flat().map((part) => ["", part]);
  if (types.isSet(value)) return [...value].map((part) => ["", part]);
  return Object.entries(value);
}

/** Describes the first part of `value` that is not plain data, which is what survives a copy with its type. */
export function firstFlaw(value: unknown, seen = new Set<object>()): string | undefined {
  if (typeof value !== "object" || value === null) return flaw(value);
  if (seen.has(value)) return undefined;
  seen.add(value);
  let found = flaw(value);
  if (found === undefined) for (const [, part] of partsOf(value)) found ??= firstFlaw(part, seen);
  return found;
}

function label(value: object): string {
  if (ArrayBuffer.isView(value)) {
    const bytes = Buffer.from(value.buffer, value.byteOffset, value.byteLength);
    return `${value.constructor.name} ${bytes.toString("base64")}`;
  }
  if (types.isDate(value)) return `Date ${value.getTime()}`;
  if (types.isRegExp(value)) return `RegExp ${JSON.stringify(String(value))}`;
  if (Array.isArray(value)) return `Array ${value.length}`;
  return types.isMap(value) ? "Map" : types.isSet(value) ? "Set" : "Object";
}

// Properties keep their order, since a function can see it, as in an ORDER BY made from an object.
function spell(value: unknown, enclosing: readonly object[]): string {
  if (typeof value === "string") return JSON.stringify(value);
  if (typeof value === "bigint") return `${value.toString()}n`;
  if (typeof value !== "object" || value === null) return Object.is(value, -0) ? "-0" : String(value);
  if (enclosing.includes(value)) throw new Refusal("an argument contains itself. Give the option key");
  const path = [...enclosing, value];
  const parts = partsOf(value).map(([step, part]) => `${JSON.stringify(step)}:${spell(part, path)}`);
  return `${label(value)}(${parts.join()})`;
}

/** The same for equal plain data in every process, and different for any that a function could tell apart by value. */
export function digest(value: unknown): string {
  const found = firstFlaw(value);
  if (found) throw new Refusal(`an argument holds ${found}. Pass plain data such as an id, or give the option key`);
  return createHash("sha256").update(spell(value, [])).digest("base64url");
}
