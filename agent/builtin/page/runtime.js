// Requests to the Runtime. Its commands are those of `alicectl exec alice`.

async function request(path, body, headers) {
  let response;
  try {
    response = await fetch(path, body === undefined ? {} : {
      method: 'POST', body: JSON.stringify(body), headers: { 'Content-Type': 'application/json', ...headers },
    });
  } catch {
    throw Object.assign(new Error('the Runtime does not answer'), { hint: 'alicectl status says whether it is running' });
  }
  const answer = await response.json().catch(() => ({ error: `the Runtime answered with HTTP status ${response.status}` }));
  if (!response.ok) throw Object.assign(new Error(answer.error), { hint: answer.hint, code: answer.code });
  return answer;
}

export let about;

// The first answer is kept, so that a page which outlives its Runtime cannot change the next project on that port.
export async function loadAbout() {
  about ??= await request('/api/alice-project');
}

export async function run(tool, args = {}) {
  const answer = await request('/cli/project/data/invoke', { tool, args }, { 'X-OpenAlice-Project': about.project.id });
  return JSON.parse(answer.content[0].text);
}

export const overview = () => request('/api/overview');

export const toHTML = texts => request('/api/markdown', texts);
