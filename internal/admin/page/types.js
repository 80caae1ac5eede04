// What /status says. The Go types in internal/status describe each field.

/**
 * @typedef {object} Status
 * @property {string} version
 * @property {string} started
 * @property {string} now
 * @property {boolean} ready
 * @property {boolean} draining
 * @property {Pool[]} pools
 */

/**
 * @typedef {object} Pool
 * @property {string} name
 * @property {boolean} spawned
 * @property {boolean} background
 * @property {number} in_flight
 * @property {number} limit
 * @property {number} queued
 * @property {boolean} newest_first
 * @property {number} load
 * @property {number} requests
 * @property {Record<string, number>} refused
 * @property {Jobs} [jobs]
 * @property {Worker[]} workers
 * @property {number} target_workers
 * @property {Record<string, number>} exits
 * @property {string} sized_by
 * @property {Throughput[]} throughput
 * @property {Decision[]} decisions
 * @property {Sample[]} history
 */

/** @typedef {{pid?: number, address?: string, state: string, in_flight: number, memory_bytes: number}} Worker */
/** @typedef {{waiting: number, running: number, kept: number, oldest_seconds: number, succeeded: number, failed: number, store_bytes: number, max_bytes: number}} Jobs */
/** @typedef {{size: number, per_second: number}} Throughput */
/** @typedef {{at: string, explanation: string, figures: string}} Decision */

/**
 * @typedef {object} Sample
 * @property {string} at
 * @property {number} served
 * @property {number} refused
 * @property {number} abandoned
 * @property {number} timed
 * @property {number} wait_seconds
 * @property {number} service_seconds
 * @property {number} in_flight
 * @property {number} limit
 * @property {number} queued
 * @property {number} ready_workers
 * @property {number} target_workers
 */

export {};
