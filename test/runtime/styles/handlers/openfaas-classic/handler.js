let calls = 0;

const actions = {
  echo: (body, callback) => {
    const { Http_Method: method, Http_Path: path, Http_Query: query, Http_X_User_Name: user, Http_Proxy: proxy } = process.env;
    callback(undefined, { body, method, path, query, user, proxy, calls: ++calls });
  },
  print: (body, callback) => {
    console.log('printed');
    setTimeout(() => callback(undefined, body.toUpperCase()), 1);
  },
  promise: async () => '<html>promised</html>',
  error: (body, callback) => callback('no good'),
  exit: () => {
    console.log('leaving');
    process.exit(3);
  },
  spin: () => {
    for (;;);
  },
};

module.exports = (body, callback) => actions[process.env.Http_X_Action ?? 'echo'](body, callback);
