/** Gives `work` a function that makes databases on `server`. They and the server end with it. */
export async function withDatabases(server, fresh, work) {
  const databases = [];
  try {
    return await work(async () => {
      databases.push(await fresh(server.url));
      return { ...databases.at(-1), port: server.port };
    });
  } finally {
    await Promise.all(databases.map((database) => database.close()));
    await server.stop();
  }
}
