
// `uxpr review`: the server has the bags, and writes each mark to disk.
document.body.classList.add("is-served");

async function request(path, options) {
  const response = await fetch(run.base + path, options).catch(() => {
    throw new Error("The server does not answer. Start `uxpr review` again, and open its address.");
  });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

const backend = {
  isUnsaved: false,
  kept: async () => ({}),
  details: async (bag) => (await request(`details/${bag.id}`)).json(),
  closeup: (bag, box) => `${run.base}closeup/${bag.id}?box=${box.flat()}`,
  proposals: async (bag, point) => (await request(`proposals/${bag.id}?point=${point}`)).json(),
  save: async (bag, review) =>
    (await request(`review/${bag.id}`, { method: "POST", body: JSON.stringify(review) })).json(),

  async voxels(bag) {
    const response = await request(`voxels/${bag.id}`);
    const [shape, corner, spacing] = JSON.parse(response.headers.get("X-Grid"));
    return { shape, corner, spacing, levels: new Uint8Array(await response.arrayBuffer()) };
  },

  async changes() {
    const news = await (await request(`changes?since=${run.version}`)).json();
    run.version = news.version;
    return news;
  },

  async follow(update) {
    for (;;) {
      await new Promise((resolve) => setTimeout(resolve, 1500));
      await update().catch(() => {}); // A mark that cannot be saved says so.
    }
  },
};
