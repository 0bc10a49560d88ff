/**
 * SQL for whether the server is a standby, and how far it has got: a number that a primary and its standbys share.
 * Aurora's replicas share storage and have no log position, so there it is the next transaction id.
 */
export const PROGRESS = `SELECT pg_is_in_recovery(), CASE
  WHEN to_regproc('aurora_version') IS NOT NULL THEN txid_snapshot_xmax(txid_current_snapshot())
  WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn() - '0/0'
  ELSE pg_current_wal_insert_lsn() - '0/0' END`;
