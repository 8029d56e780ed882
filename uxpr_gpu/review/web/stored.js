
// The report: each bag is a file beside the page, and marks stay in the browser.
const PREFIX = "uxpr review ";
// A local file that asks Chromium for its storage too early may get a throwaway one. An answer to
// any other question shows that the browser knows the page.
const storageReady = Promise.allSettled([navigator.permissions?.query({ name: "geolocation" })]);

const backend = {
  isUnsaved: false,

  details: (bag) => new Promise((resolve, reject) => {
    const script = element("script");
    script.src = `pictures/${bag.id}.js`;
    script.onload = script.onerror = () => {
      script.remove();
      if (script.details) resolve(script.details);
      else reject(new Error("Its pictures are missing. Reload, or copy the whole report folder."));
    };
    document.head.append(script);
  }),

  async save(bag, review) {
    const saved = { ...review, time: Math.max(Date.now() / 1000, review.time + 0.001) };
    await storageReady;
    try {
      localStorage.setItem(PREFIX + bag.content, JSON.stringify(saved));
    } catch { // The browser may forbid storage.
      backend.isUnsaved = true;
    }
    return saved;
  },

  changes: async () => ({ reviews: await backend.kept() }),

  // The reviews that the page itself lacks.
  async kept() {
    await storageReady;
    try {
      const own = Object.entries(localStorage).filter(([key]) => key.startsWith(PREFIX));
      const reviews = own.map(([key, text]) => [key.slice(PREFIX.length), JSON.parse(text)]);
      return Object.fromEntries(reviews);
    } catch {
      return {};
    }
  },

  follow(update) {
    window.addEventListener("storage", update);
    window.addEventListener("focus", update);
  },
};
